package e2e

import (
	"bytes"
	"context"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ended is a program that has run.
type ended struct {
	code     int
	out, err string
}

// command returns one that sees only the story's cluster, and is killed when the story's patience ends.
func (s *story) command(program string, arguments ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.ctx, s.patience)
	s.Cleanup(cancel)
	command := exec.CommandContext(ctx, program, arguments...)
	command.Env = []string{"KUBECONFIG=" + s.Kubeconfig, "HOME=" + s.Dir, "PATH=" + filepath.Join(s.Root, "bin")}
	return command
}

func (s *story) run(command *exec.Cmd) ended {
	var out, errOut bytes.Buffer
	command.Stdout, command.Stderr = &out, &errOut
	if err := command.Run(); command.ProcessState == nil {
		s.Error(err)
	}
	return ended{command.ProcessState.ExitCode(), out.String(), errOut.String()}
}

// pluginCommand is run by the person, unless it impersonates, which only the administrator may.
func (s *story) pluginCommand(line string) *exec.Cmd {
	command := s.command(filepath.Join(s.Root, "bin", "kubectl-sandbox_rollout"), append([]string{"-n", s.ns}, strings.Fields(line)...)...)
	if !strings.Contains(line, "--as ") {
		command.Env = append(command.Env, "KUBECONFIG="+s.PersonKubeconfig)
	}
	return command
}

// plugin runs a command that must succeed, and returns its output with single blanks.
func (s *story) plugin(line string) string {
	s.Helper()
	result := s.run(s.pluginCommand(line))
	require.Zero(s, result.code, "%s: %s%s", line, result.out, result.err)
	return strings.Join(strings.Fields(result.out), " ")
}

// expectRefusal checks that a program fails with one line.
func (s *story) expectRefusal(command *exec.Cmd, saying string) {
	s.Helper()
	result := s.run(command)
	assert.Equal(s, 1, result.code, command.Args)
	assert.Contains(s, result.err, saying, command.Args)
	assert.Equal(s, 1, strings.Count(result.err, "\n"), result.err)
}
