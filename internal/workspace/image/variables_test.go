package image

import (
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

func TestIMAGE3AnImageWhoseVariablesNoProgramCouldTakeIsRefused(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	img, err := mutate.Config(imageOf(t, usable), v1.Config{Env: []string{"PATH=" + strings.Repeat("/bin:", 30_000)}})
	must(t, err)
	_, _, err = g.build(Request{Image: g.push(img)})
	wantError(t, err, "its variables are larger than 64 KiB")
}
