package image

import (
	"os"
	"testing"
)

func TestPOD5AnImageForAPodIsNamedByADigestThatItsAskerMayPull(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	g.PulledElsewhere = true
	img := imageOf(t, usable)
	digest, err := img.Digest()
	must(t, err)
	owners := Request{Image: g.push(img)}
	g.host("images.test", privateAddress, g.secure(g.handler, "images.test"))
	repositorys := Request{Image: "images.test/acme/dev", FromRepository: true, Network: []string{"images.test"}}

	root, built := g.mustBuild(repositorys)
	if files, _ := os.ReadDir(root); built.Image != "images.test/acme/dev@"+digest.String() || len(files) > 0 {
		t.Errorf("the image is %q, and the root holds %v", built.Image, files)
	}
	if g.asked("/blobs/") {
		t.Error("a layer was pulled")
	}

	g.requireSignIn()
	_, _, err = g.build(repositorys)
	wantError(t, err, "no sign-in")
	if _, built := g.mustBuild(owners); built.Image != owners.Image {
		t.Errorf("the owner's private image is %q", built.Image)
	}
}
