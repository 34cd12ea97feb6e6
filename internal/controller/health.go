package controller

import (
	"errors"
	"fmt"
	"time"
)

// wedgedAfter is longer than anything takes whose requests all time out.
const wedgedAfter = 15 * time.Minute

// hookWedgedAfter is how long the hook may leave a request for a run unanswered.
const hookWedgedAfter = 2 * time.Minute

// Alive fails when only a restart can help: the hook or a queue no longer moves.
func (c *Controller) Alive() error {
	for _, q := range []*queue{c.closing, c.work} {
		if it, took := q.longestRunning(); took > wedgedAfter {
			return fmt.Errorf("the work on %s has not ended in %s", it.key, took.Round(time.Second))
		}
	}
	// A mutex that is never released makes the probe time out.
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if since := time.Since(c.wokenAt); !c.wokenAt.IsZero() && since > hookWedgedAfter {
		return fmt.Errorf("the hook was asked to run %s ago, and has not", since.Round(time.Second))
	}
	return nil
}

// Ready fails, besides, while no settings are in force or a cache cannot be filled.
func (c *Controller) Ready() error {
	if err := c.Alive(); err != nil {
		return err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch unreadable := c.cache.Unreadable(""); {
	case c.config.NoneInForce:
		return errors.New("no settings are in force: " + c.config.Ignored)
	case unreadable != "":
		return errors.New(unreadable)
	case !c.loaded():
		return errors.New("reading the settings and the cluster")
	}
	return nil
}
