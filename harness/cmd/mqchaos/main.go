// Command mqchaos tests whether a Compose stack of message brokers loses messages
// when its nodes fail. It only turns flags into calls of package drill.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/words"
	"github.com/mqchaos/mqchaos/internal/version"
)

const (
	statusPass = iota
	statusViolation
	statusError
	statusInconclusive
)

func main() {
	logrus.SetFormatter(new(plainWarnings))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once, and leaves the clean-up to the watchdog.
	context.AfterFunc(ctx, stop)
	os.Exit(status(rootCommand().ExecuteContext(ctx)))
}

// A verdictError carries a verdict, which has been printed, to the exit status.
type verdictError check.Verdict

func (v verdictError) Error() string { return string(v) }

func status(err error) int {
	switch {
	case err == nil || errors.Is(err, verdictError(check.Pass)):
		return statusPass
	case errors.Is(err, verdictError(check.Fail)):
		return statusViolation
	case errors.Is(err, verdictError(check.Inconclusive)):
		return statusInconclusive
	}
	fmt.Fprintln(os.Stderr, "mqchaos:", words.Indent(err.Error(), len("mqchaos: ")))
	return statusError
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:     "mqchaos",
		Version: version.String(),
		Long: `When a broker node dies, do you lose messages, and for how long are you down?

mqchaos starts an isolated copy of your Docker Compose stack, sends messages
through it while it makes faults, and judges what arrived.

Exit status: 0 pass, 1 violation, 2 usage or set-up error, 3 inconclusive.`,
		Example:       `  mqchaos run -f compose.yaml --send stomp://broker-a:61613,broker-b:61613/queue/orders`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(usageError)
	root.CompletionOptions.HiddenDefaultCmd = true
	root.AddCommand(runCommand(), checkCommand(), replayCommand(), doctorCommand(), cleanCommand())
	for _, cmd := range root.Commands() {
		cmd.Flags().SortFlags, cmd.DisableFlagsInUseLine = false, true
	}
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nsee '%s --help'", err, cmd.CommandPath())
}

// takes checks the number of arguments without quoting them: a stray one may be a URL with a password.
func takes(count int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != count {
			return usageError(cmd, fmt.Errorf("%s takes %s, but got %d", cmd.Name(), what, len(args)))
		}
		return nil
	}
}
