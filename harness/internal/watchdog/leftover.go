package watchdog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/internal/engine"
)

// A State says what is known of the run that made a project. A run holds a lock
// on a claim file, which outlives it only if its project does.
type State string

// The states.
const (
	Running State = "its run is still going"
	Ended   State = "its run has ended"
	// Foreign runs have ended too, but another user may still want what they kept.
	Foreign State = "it was another user's run"
	// Unknown runs may be alive, on another machine or in another container that uses this engine.
	Unknown State = "its run is not known on this machine"
)

// A Leftover is a run's project that is still on the engine.
type Leftover struct {
	Project string
	State   State
}

var projectName = regexp.MustCompile(`^mqchaos-[a-z2-7]{10}$`)

func claimFile(project string) string { return filepath.Join(os.TempDir(), project+".claim") }

// claim locks the file before giving it its name, so that a live run never looks ended.
func claim(project, dir string) (*os.File, error) {
	file, err := os.Create(filepath.Join(dir, "claim"))
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err == nil {
		err = os.Rename(file.Name(), claimFile(project))
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// stateOf says how a project's run looks to the user with this id.
func stateOf(project string, uid int) State {
	file, err := os.Open(claimFile(project))
	if err != nil {
		return Unknown
	}
	defer file.Close()
	if syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil {
		return Running
	}
	var claim syscall.Stat_t
	if syscall.Fstat(int(file.Fd()), &claim) != nil || int(claim.Uid) != uid {
		return Foreign
	}
	return Ended
}

// Leftovers lists, by name, the projects of runs that have anything on the engine.
func Leftovers(ctx context.Context) (leftovers []Leftover, err error) {
	docker, err := engine.Client()
	if err != nil {
		return nil, err
	}
	filter := client.Filters{}.Add("label", ProjectLabel)
	containers, containersErr := docker.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: filter})
	networks, networksErr := docker.NetworkList(ctx, client.NetworkListOptions{Filters: filter})
	volumes, volumesErr := docker.VolumeList(ctx, client.VolumeListOptions{Filters: filter})
	if err := errors.Join(containersErr, networksErr, volumesErr); err != nil {
		return nil, fmt.Errorf("list the projects: %w", err)
	}
	projects := map[string]bool{}
	for _, c := range containers.Items {
		projects[c.Labels[ProjectLabel]] = true
	}
	for _, n := range networks.Items {
		projects[n.Labels[ProjectLabel]] = true
	}
	for _, v := range volumes.Items {
		projects[v.Labels[ProjectLabel]] = true
	}
	for _, project := range slices.Sorted(maps.Keys(projects)) {
		if projectName.MatchString(project) {
			leftovers = append(leftovers, Leftover{project, stateOf(project, os.Geteuid())})
		}
	}
	return leftovers, nil
}

// Remove removes the project, unless its run is still going.
func (l Leftover) Remove(ctx context.Context) error {
	switch {
	case !projectName.MatchString(l.Project):
		return fmt.Errorf("%q is not the project of a run", l.Project)
	case stateOf(l.Project, os.Geteuid()) == Running:
		return errors.New(l.Project + " stays: " + string(Running))
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := Sweep(ctx, l.Project); err != nil {
		return err
	}
	os.Remove(claimFile(l.Project))
	return nil
}
