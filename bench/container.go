package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	moby "github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/bench/internal/result"
	"github.com/mqchaos/mqchaos/compose/images"
	"github.com/mqchaos/mqchaos/internal/engine"
	"github.com/mqchaos/mqchaos/internal/imagebuild"
)

// The stores go on a volume, since a container's own files lie on an overlay.
const dockerfile = `FROM %s
COPY mqbroker runner /usr/local/bin/
VOLUME /data
ENTRYPOINT ["runner", "-dir", "/data"]
`

func buildImage(ctx context.Context) (string, error) {
	peers, err := images.Peers(ctx)
	if err != nil {
		return "", err
	}
	files := imagebuild.Context{"Dockerfile": fmt.Appendf(nil, dockerfile, peers)}
	for name, source := range map[string]string{"mqbroker": "./brokerimg/cmd/mqbroker", "runner": "./bench/internal/runner"} {
		if files[name], err = imagebuild.GoBinary(ctx, source); err != nil {
			return "", err
		}
	}
	return imagebuild.Build(ctx, "bench", files)
}

// measure carries out the plan in a container that has no network but its own loopback. The container
// ends when its input closes, however this process ends, and Docker then removes it and its volume.
func measure(ctx context.Context, p plan, progress io.Writer, report func(result.Row) error) error {
	image, err := buildImage(ctx)
	if err != nil {
		return err
	}
	docker, err := engine.Client()
	if err != nil {
		return err
	}
	created, err := docker.ContainerCreate(ctx, moby.ContainerCreateOptions{
		Config: &container.Config{
			Image: image, Hostname: "localhost", OpenStdin: true, StdinOnce: true,
			Cmd: []string{"-run", p.measures, "-brokers", p.brokers, "-repeats", strconv.Itoa(p.repeats), "-shrink", strconv.Itoa(p.shrink)},
		},
		HostConfig: &container.HostConfig{NetworkMode: "none", AutoRemove: true},
	})
	if err != nil {
		return err
	}
	defer func() {
		// It is usually gone already.
		_, _ = docker.ContainerRemove(context.WithoutCancel(ctx), created.ID, moby.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	}()
	attached, err := docker.ContainerAttach(ctx, created.ID, moby.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return err
	}
	defer attached.Close()
	defer context.AfterFunc(ctx, attached.Close)()
	removed := docker.ContainerWait(ctx, created.ID, moby.ContainerWaitOptions{Condition: container.WaitConditionRemoved})
	if _, err := docker.ContainerStart(ctx, created.ID, moby.ContainerStartOptions{}); err != nil {
		return err
	}
	if err := readRows(attached.Reader, progress, report); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	select {
	case err := <-removed.Error:
		return err
	case exit := <-removed.Result:
		if exit.StatusCode != 0 {
			return fmt.Errorf("the benchmark ended with status %d", exit.StatusCode)
		}
		return nil
	}
}

func readRows(attached io.Reader, progress io.Writer, report func(result.Row) error) error {
	rows, stdout := io.Pipe()
	defer rows.Close()
	go func() {
		_, err := stdcopy.StdCopy(stdout, progress, attached)
		stdout.CloseWithError(err)
	}()
	for decoder := json.NewDecoder(rows); ; {
		var row result.Row
		if err := decoder.Decode(&row); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := report(row); err != nil {
			return err
		}
	}
}
