//go:build linux

package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// A process is a program that the lab started, with the children in its process group.
type process struct {
	command *exec.Cmd
	began   time.Time
	logPath string
	killed  atomic.Bool
	ended   chan struct{}
}

// start runs a command in its Dir, which the lab removes when it stops the process.
func (l *lab) start(command *exec.Cmd) (*process, error) {
	output, err := os.CreateTemp(command.Dir, "log")
	if err != nil {
		return nil, err
	}
	defer output.Close()
	if command.Stdout == nil {
		command.Stdout = output
	}
	command.Stderr, command.SysProcAttr = output, &syscall.SysProcAttr{Setpgid: true}
	p := &process{command: command, began: time.Now(), logPath: output.Name(), ended: make(chan struct{})}
	if err := command.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.ended)
		_ = command.Wait() // crashed reports it
	}()
	l.processes = append(l.processes, p)
	return p, nil
}

// startWithFile runs a command in a new directory that holds one file.
func (l *lab) startWithFile(name, content string, args ...string) (p *process, err error) {
	command := exec.Command(args[0], args[1:]...)
	if command.Dir, err = l.newDir(); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(command.Dir, name), []byte(content), 0o600); err != nil {
		return nil, err
	}
	return l.start(command)
}

// stop ends processes and removes their files.
func (l *lab) stop(processes []*process) {
	for _, p := range processes {
		p.kill()
		<-p.ended
	}
	for _, p := range processes {
		_ = os.RemoveAll(p.command.Dir) // If not, it goes with the container.
	}
	l.processes = slices.DeleteFunc(slices.Clone(l.processes), func(p *process) bool { return slices.Contains(processes, p) })
}

// kill sends SIGKILL, and does not wait.
func (p *process) kill() {
	if !p.hasEnded() && !p.killed.Swap(true) {
		_ = syscall.Kill(-p.command.Process.Pid, syscall.SIGKILL) // It may just have ended.
	}
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) log() string {
	text, _ := os.ReadFile(p.logPath) // Empty will do.
	return string(text)
}

func (p *process) crashed() error {
	if !p.hasEnded() || p.killed.Load() {
		return nil
	}
	log := p.log()
	return fmt.Errorf("%s ended with %v; its log ends:\n%s", filepath.Base(p.command.Path), p.command.ProcessState, log[max(0, len(log)-4096):])
}

// usage is what processes have taken of the machine.
type usage struct {
	cpu                      time.Duration
	residentBytes, peakBytes int
}

func usageOf(processes ...*process) (u usage) {
	all, _ := procfs.AllProcs() // Any of these may end while it is read, and then counts for nothing.
	for _, candidate := range all {
		stat, _ := candidate.Stat()
		if slices.ContainsFunc(processes, func(p *process) bool { return p.command.Process.Pid == stat.PGRP }) {
			status, _ := candidate.NewStatus()
			u.cpu += time.Duration(stat.CPUTime() * float64(time.Second))
			u.residentBytes += int(status.VmRSS)
			u.peakBytes += int(status.VmHWM)
		}
	}
	return u
}

// settle lets the brokers finish what the last trial left them, such as compiling or compacting, so
// that the next is not charged for it. One that is never idle gets a few seconds.
func (l *lab) settle() {
	const window, busy, patience = 100 * time.Millisecond, 20 * time.Millisecond, 5 * time.Second
	for began := time.Now(); time.Since(began) < l.duration(patience); {
		before := usageOf(l.processes...).cpu
		time.Sleep(window)
		if usageOf(l.processes...).cpu-before < busy {
			break
		}
	}
	syscall.Sync()
}
