package snapshot

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (r *rig) layerOf(base Base) ([]byte, error) {
	tree := Tree{Dir: base.Dir, Folders: []string{"history", "work", "home"}}
	var stream, layer bytes.Buffer
	r.must(tree.Send(r.Context(), &stream))
	err := WriteLayer(&layer, &stream, tree.Folders, "/agent", Owner(os.Getuid()))
	return layer.Bytes(), err
}

func TestPOD10AMirrorThatAdoptsABasesLayerSendsOnlyChanges(t *testing.T) {
	r := newRig(t)
	base := r.newBase(`mkdir a b; echo 1 > a/kept; echo 2 > b/changed; : > gone; ln -s nowhere link; mkfifo pipe
		echo twin > twin1; ln twin1 twin2; chmod 2750 a; echo odd > $'a/\xff\n'
		truncate -s 1M sparse; echo middle >> sparse; truncate -s 2M sparse`)
	layer, err := r.layerOf(base)
	r.must(err)
	m := mirrored{onBase: r.lay(base, true), far: onBase{rig: r, tree: r.place()}}
	r.must(os.WriteFile(filepath.Join(m.far.tree.Dir, "layer"), layer, 0o600))
	r.shIn(m.far.tree.Dir, "tar -xpf layer --strip-components 1")
	want := onBase{rig: r, tree: Tree{Dir: base.Dir}}.run(account)
	if got := m.far.run(account); got != want {
		t.Fatalf("the layer has\n%s\nwant\n%s", got, want)
	}

	r.sh(":")
	m.mirror = NewMirror(m.far.tree, true)
	r.must(m.mirror.Adopt(t.Context()))
	if came := m.fetch(true); len(came) > 0 {
		t.Errorf("with no change, %q came", came)
	}
	m.far.run("cp -p b/changed was; echo 3 > b/changed; touch -r was b/changed; rm was gone")
	if came := strings.Join(m.fetch(false), " "); came != "work work/b work/b/changed work/gone" {
		t.Errorf("%s came", came)
	}
}

func TestPOD10ABaseThatALayerCannotHoldIsRefused(t *testing.T) {
	r := newRig(t)
	for script, want := range map[string]string{": > .wh.file": ".wh.", "truncate -s 2G sparse": "holes"} {
		if _, err := r.layerOf(r.newBase(script)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", script, err)
		}
	}
}
