package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Process is a program that runs in the background and can be started again.
type Process struct {
	Name string
	// Log is the file that takes its output.
	Log string

	argv, env []string
	mutex     sync.Mutex
	command   *exec.Cmd
	exited    chan struct{}
}

// Run starts a program that is stopped with the cluster. It sees the cluster's folder as its home, and no kubeconfig but one in env.
func (c *Cluster) Run(name string, env []string, argv ...string) (*Process, error) {
	base := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.Dir, "TMPDIR=" + c.Dir}
	p := &Process{Name: name, Log: filepath.Join(c.Dir, name+".log"), argv: argv, env: append(base, env...)}
	c.mutex.Lock()
	c.processes = append(c.processes, p)
	c.mutex.Unlock()
	return p, p.Start()
}

// Start starts the program, after a stop too.
func (p *Process) Start() error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	log, err := os.OpenFile(p.Log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	command := exec.Command(p.argv[0], p.argv[1:]...)
	command.Env, command.Dir, command.Stdout, command.Stderr = p.env, filepath.Dir(p.Log), log, log
	command.SysProcAttr = processAttributes()
	if err := errors.Join(command.Start(), log.Close()); err != nil {
		return fmt.Errorf("starting %s: %w", p.Name, err)
	}
	exited := make(chan struct{})
	p.command, p.exited = command, exited
	go func() {
		_ = command.Wait() // Its log says why it ended.
		close(exited)
	}()
	return nil
}

// Stop sends a signal to the program and its children, and waits for its end.
func (p *Process) Stop(signal syscall.Signal) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.command == nil || !p.alive() {
		return
	}
	_ = syscall.Kill(-p.command.Process.Pid, signal) // It may just have ended.
	select {
	case <-p.exited:
	case <-time.After(20 * time.Second):
		_ = syscall.Kill(-p.command.Process.Pid, syscall.SIGKILL)
		<-p.exited
	}
}

func (p *Process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Running reports whether the program has not ended.
func (p *Process) Running() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.alive()
}

// PID is that of the latest start.
func (p *Process) PID() int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.command.Process.Pid
}

// Tail returns the end of the log.
func (p *Process) Tail() string {
	text, _ := os.ReadFile(p.Log) // No log is an empty one.
	return string(text[max(0, len(text)-4000):])
}

// Logged reports whether a text is anywhere in its log.
func (p *Process) Logged(text string) (bool, error) {
	log, err := os.ReadFile(p.Log)
	return strings.Contains(string(log), text), err
}

// StartTimeout is how long a program may take to come up.
var StartTimeout = 2 * time.Minute

// Await polls until check passes. It gives up when the program ends, or after StartTimeout.
func (p *Process) Await(ctx context.Context, check func() error) error {
	for deadline := time.Now().Add(StartTimeout); ; time.Sleep(100 * time.Millisecond) {
		err := check()
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		if !p.Running() || time.Now().After(deadline) {
			return fmt.Errorf("%s did not come up: %w\n%s", p.Name, err, p.Tail())
		}
	}
}

var handedOut sync.Map

// FreePort returns a loopback port that nothing listens on. It is below the range
// that outgoing connections use, which could otherwise take it during a restart.
func FreePort() string {
	for {
		port := strconv.Itoa(10000 + rand.IntN(20000))
		if _, taken := handedOut.LoadOrStore(port, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil && listener.Close() == nil {
			return port
		}
	}
}
