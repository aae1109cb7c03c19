package imagebuild_test

import (
	"context"
	"crypto/rand"
	"sync"
	"testing"

	"github.com/moby/moby/client"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/internal/engine"
	"github.com/mqchaos/mqchaos/internal/imagebuild"
)

func TestTagFollowsContentAndRacingBuildersShareOneImage(t *testing.T) {
	docker, err := engine.Client()
	assert.NilError(t, err)
	type image struct{ ref, id string }
	build := func(content string) image {
		ref, err := imagebuild.Build(t.Context(), "test", imagebuild.Context{
			"Dockerfile": []byte("FROM scratch\nCOPY file /"),
			"file":       []byte(content),
		})
		assert.Check(t, err)
		t.Cleanup(func() {
			_, _ = docker.ImageRemove(context.Background(), ref, client.ImageRemoveOptions{PruneChildren: true})
		})
		found, err := docker.ImageInspect(t.Context(), ref)
		assert.Check(t, err)
		return image{ref, found.ID}
	}

	content := rand.Text()
	var images [4]image
	var builders sync.WaitGroup
	for i := range images {
		builders.Go(func() { images[i] = build(content) })
	}
	builders.Wait()
	for _, other := range images {
		assert.Equal(t, other, images[0])
	}
	assert.Assert(t, build(content+"changed").ref != images[0].ref)
}

func TestFailedBuildSaysWhy(t *testing.T) {
	_, err := imagebuild.Build(t.Context(), "test", imagebuild.Context{"Dockerfile": []byte("FROM scratch\nCOPY absent /")})
	assert.ErrorContains(t, err, "absent")
}
