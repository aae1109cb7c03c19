package agent

import (
	"context"
	"fmt"
	"io/fs"
	"sync"

	"github.com/mqchaos/mqchaos/internal/engine"
	"github.com/mqchaos/mqchaos/internal/imagebuild"
)

const dockerfile = `FROM scratch
ENTRYPOINT ["/agent"]
COPY agent /
`

// Prebuilt holds the agent for each architecture, as agents/linux-ARCH. A command
// that must work without Go sets it before main. If it is nil, the agent is compiled.
var Prebuilt fs.FS

var buildImage = sync.OnceValues(func() (string, error) {
	ctx := context.Background() // The image outlives whichever run asks first.
	binary, err := executable(ctx)
	if err != nil {
		return "", err
	}
	return imagebuild.Build(ctx, "agent", imagebuild.Context{"Dockerfile": []byte(dockerfile), "agent": binary})
})

// executable returns the agent for the engine's architecture, which need not be ours.
func executable(ctx context.Context) ([]byte, error) {
	if Prebuilt == nil {
		binary, err := imagebuild.GoBinary(ctx, "./harness/internal/agent/cmd/agent")
		if err != nil {
			return nil, fmt.Errorf("compile the fault agent (a command from make install or a release archive has it built in): %w", err)
		}
		return binary, nil
	}
	arch, err := engine.Architecture(ctx)
	if err != nil {
		return nil, err
	}
	binary, err := fs.ReadFile(Prebuilt, "agents/linux-"+arch)
	if err != nil {
		return nil, fmt.Errorf("this build has no fault agent for an engine on %s; one made by go install compiles its own: %w", arch, err)
	}
	return binary, nil
}
