// Package model runs the real controller on an API server in memory and a fake clock, under a driver that
// chooses the order of its requests. TestModel checks the promises while anything happens between them,
// and testdata holds the transcripts of whole rollouts.
package model
