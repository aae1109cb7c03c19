package evidence

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	moby "github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"

	"github.com/mqchaos/mqchaos/harness/internal/folder"
	"github.com/mqchaos/mqchaos/harness/report"
	"github.com/mqchaos/mqchaos/internal/engine"
)

// collect saves each service's log and describes its container.
func collect(ctx context.Context, docker *moby.Client, config Config, secrets *Secrets) ([]report.Node, error) {
	listed, err := docker.ContainerList(ctx, moby.ContainerListOptions{All: true, Filters: config.Containers})
	if err != nil {
		return nil, err
	}
	services := slices.DeleteFunc(listed.Items, func(c container.Summary) bool { return engine.ServiceName(c.Labels) == "" })
	nodes, boots := make([]report.Node, len(services)), readBoots(config.PrivateDir)
	var each errgroup.Group
	for i, c := range services {
		each.Go(func() error {
			name := c.Labels[engine.ServiceLabel]
			nodes[i] = report.Node{Name: name, Image: c.Image, ImageID: c.ImageID, Boots: boots[c.ID]}
			inspected, err := docker.ContainerInspect(ctx, c.ID, moby.ContainerInspectOptions{})
			if err != nil {
				return err
			}
			nodes[i].Image, nodes[i].Boots = inspected.Container.Config.Image, withLatestBoot(boots[c.ID], inspected.Container.State)
			return saveLog(ctx, docker, inspected.Container, filepath.Join(config.Dir, folder.Logs, name+".log"), secrets)
		})
	}
	err = each.Wait()
	slices.SortFunc(nodes, func(a, b report.Node) int { return cmp.Compare(a.Name, b.Name) })
	return nodes, err
}

func saveLog(ctx context.Context, docker *moby.Client, c container.InspectResponse, path string, secrets *Secrets) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	log, sink := io.Pipe()
	defer log.Close()
	go func() {
		if err := CopyLog(ctx, docker, c.ID, c.Config.Tty, sink, moby.ContainerLogsOptions{Timestamps: true}); err != nil {
			// A service whose logging driver keeps nothing must not fail the run.
			fmt.Fprintln(sink, folder.UnreadableLogPrefix, err)
		}
		sink.Close()
	}()
	return errors.Join(redactLog(file, log, secrets), file.Close())
}

// CopyLog writes both of a container's streams, of every boot, to out.
func CopyLog(ctx context.Context, docker *moby.Client, id string, tty bool, out io.Writer, options moby.ContainerLogsOptions) error {
	options.ShowStdout, options.ShowStderr = true, true
	log, err := docker.ContainerLogs(ctx, id, options)
	if err != nil {
		return err
	}
	defer log.Close()
	if tty {
		_, err = io.Copy(out, log)
	} else {
		_, err = stdcopy.StdCopy(out, out, log)
	}
	return err
}

func redactLog(to io.Writer, log io.Reader, secrets *Secrets) error {
	in, out := bufio.NewReader(log), bufio.NewWriter(to)
	for {
		line, err := in.ReadString('\n')
		stamp, text, _ := strings.Cut(line, " ")
		if _, notStamped := time.Parse(time.RFC3339Nano, stamp); notStamped != nil {
			stamp, text = "", line
		} else {
			// Docker repeats the stamp every 16 KiB of a long line, even within a password.
			stamp += " "
			text = strings.ReplaceAll(text, stamp, "")
		}
		_, _ = out.WriteString(stamp + secrets.Redact(text)) // The error sticks.
		if errors.Is(err, io.EOF) {
			return out.Flush()
		}
		if err != nil {
			return err
		}
	}
}
