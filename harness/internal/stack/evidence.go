package stack

import (
	"slices"

	"github.com/mqchaos/mqchaos/harness/internal/evidence"
	"github.com/mqchaos/mqchaos/harness/internal/project"
	"github.com/mqchaos/mqchaos/harness/internal/watchdog"
)

// Evidence says where the stack's evidence comes from and goes to.
func (s *Stack) Evidence() evidence.Config {
	return evidence.Config{Dir: s.EvidenceDir, PrivateDir: s.watchdog.Dir, Containers: watchdog.Filter(s.Project)}
}

// Passwords returns those in the Compose environment, the services' files and commands, and the ready commands.
func (s *Stack) Passwords() []string { return Passwords(s.model, s.Ready) }

// Passwords is [Stack.Passwords] for a project that has not been started.
func Passwords(model *project.Project, commands []Command) []string {
	passwords := append(evidence.PasswordsInEnv(model.Environment.Values()), evidence.PasswordsInFiles(model)...)
	for _, service := range model.Services {
		for _, container := range project.ListContainers(&service) {
			passwords = append(passwords, evidence.PasswordsInEnv(container.Environment.ToMapping().Values())...)
			passwords = append(passwords, evidence.PasswordsInCommand(slices.Concat(container.Entrypoint, container.Command))...)
		}
		if service.HealthCheck != nil {
			passwords = append(passwords, evidence.PasswordsInCommand(service.HealthCheck.Test)...)
		}
	}
	for _, command := range commands {
		passwords = append(passwords, evidence.PasswordsInCommand(command.Args)...)
	}
	return passwords
}
