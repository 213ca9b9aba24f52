// Package pod runs each box in a Kubernetes Pod, which has no network and none of the server's credentials.
// All that goes in or out travels over one exec stream, with package link's calls, to package helper.
//
// The server keeps a copy of the Pod's files in Spec.Dir, so that snapshots, bases, forks and spares are the same as
// with any other sandbox. On a base, that copy is an upper layer that is never mounted.
package pod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"
	core "k8s.io/api/core/v1"

	"parley/internal/lib/panics"
	"parley/internal/workspace/image"
	_ "parley/internal/workspace/pod/helper" // the server's binary is the Pod's too
	"parley/internal/workspace/pod/link"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
	"parley/internal/workspace/snapshot"
)

// Options are the owner's settings.
type Options struct {
	// Kubeconfig is empty for the cluster that the server runs in.
	Kubeconfig string
	// Namespace is empty for the server's own, or the file's.
	Namespace string
	// Image is Parley's own.
	Image string
	// Template is a PodTemplateSpec in JSON. It may be empty.
	Template string
	// Probe is an IP address and a port that only a network policy keeps a Pod from. Empty means the API server's.
	Probe string
	// ShutWithin is how long the network policy may take to reach a new Pod. Zero means 20 seconds.
	ShutWithin time.Duration
	// ReconnectFor is how long a Pod and its server wait for each other when their exec stream has broken. Zero means
	// a minute.
	ReconnectFor time.Duration
	// Bases is nil unless nodes are to keep bases.
	Bases *image.Bases
	// Log may be nil.
	Log *slog.Logger
}

// Sandbox opens boxes in one namespace.
type Sandbox struct {
	Options
	// IsSwept, unless it is nil, reports whether a base is gone for good.
	IsSwept func(ctx context.Context, base string) (bool, error)

	cluster  *cluster
	template *core.PodTemplateSpec
	packing  singleflight.Group
	images   baseImages
	// fetches has an item for each fetch that has lately begun and is under way.
	fetches chan struct{}
	// makeWayAfter is how long a fetch counts in fetches, so that slow Pods cannot hold up the others.
	makeWayAfter time.Duration
	// reached is nil until a witness has reached the probe's address.
	reached atomic.Pointer[sighting]
}

// sighting is where and when a witness got through.
type sighting struct {
	address string
	at      time.Time
	// limitsWrites is true if the witness's node had the Landlock that a base in an image needs.
	limitsWrites bool
}

// trustWitnessFor is short, since every network looks shut once the probe's address has died.
const trustWitnessFor = 10 * time.Minute

var _ sandbox.Sandbox = (*Sandbox)(nil)

// New reads the settings, and does not yet speak to the cluster.
func New(o Options) (*Sandbox, error) {
	o.ShutWithin = cmp.Or(o.ShutWithin, 20*time.Second)
	o.ReconnectFor = cmp.Or(o.ReconnectFor, time.Minute)
	template, err := parseTemplate(o.Template)
	if err != nil {
		return nil, fmt.Errorf("`kubernetes.pod`: %w", err)
	}
	c, err := newCluster(o.Kubeconfig, o.Namespace, o.ReconnectFor)
	if err != nil {
		return nil, err
	}
	o.Namespace = c.namespace
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	return &Sandbox{
		Options: o, cluster: c, template: template, fetches: make(chan struct{}, maxFetches), makeWayAfter: slowFetch,
		images: baseImages{pushing: make(chan struct{}, 1), known: map[baseOnImage]*baseImage{}},
	}, nil
}

// Owner is whose the copies of the Pods' files are. An agent chooses their modes, so they must not be root's.
func (s *Sandbox) Owner() snapshot.Owner {
	const nobody = 65534
	if os.Geteuid() == 0 {
		return nobody
	}
	return 0
}

// Open implements sandbox.Sandbox.
func (s *Sandbox) Open(ctx context.Context, spec sandbox.Spec) (sandbox.Box, error) {
	b, err := s.open(ctx, spec)
	if err != nil {
		return nil, err
	}
	return b, nil
}

func (s *Sandbox) open(ctx context.Context, spec sandbox.Spec) (*podBox, error) {
	if len(spec.Mounts) > 0 || spec.Root.Dir != "" {
		return nil, errors.New("a Pod cannot have the server's folders; put what it needs in an image")
	}
	if err := box.MakeFolders(ctx, spec); err != nil {
		return nil, err
	}
	waiting := func() {}
	if spec.Waiting != nil {
		waiting = sync.OnceFunc(spec.Waiting)
	}
	probe, err := s.witness(ctx, waiting)
	if err != nil {
		return nil, err
	}
	holds := roomFor(spec)
	pod, err := s.start(ctx, s.manifest(SandboxRole, probe, spec, holds), spec, waiting)
	if err != nil {
		return nil, s.explainOpen(err, probe)
	}
	b := s.newBox(spec, pod, holds)
	preparing, ctx := errgroup.WithContext(ctx)
	preparing.Go(func() error { return s.awaitShut(ctx, pod, probe) })
	preparing.Go(func() error { return panics.Catch(func() error { return b.fill(ctx) }) })
	if err := preparing.Wait(); err != nil {
		_ = pod.remove() // a sweep takes what is left
		b.Stop()
		return nil, err
	}
	return b, nil
}

// start tries an image that has the box's base first, if there is one.
func (s *Sandbox) start(ctx context.Context, manifest *core.Pod, spec sandbox.Spec, waiting func()) (*running, error) {
	laid, _ := snapshot.BaseOf(spec.Dir) // a failure only makes the Pod send its caches
	hello := link.Request{Op: link.Hello, OnBase: laid.ID != "", HasLogin: spec.Login != ""}
	if name, known := s.imageWithBase(ctx, spec, laid.ID); name != "" {
		pod, err := s.startOnBase(ctx, onBaseImage(manifest, name), hello, waiting)
		// Another image would make no room, and shut no network.
		if err == nil || ctx.Err() != nil || errors.Is(err, errSlowStart) || errors.Is(err, link.ErrOpen) {
			return pod, err
		}
		s.giveUpImage(known, err)
	}
	return s.cluster.start(ctx, manifest, hello, waiting)
}

func (s *Sandbox) startOnBase(
	ctx context.Context, manifest *core.Pod, hello link.Request, waiting func(),
) (*running, error) {
	pod, err := s.cluster.start(ctx, manifest, hello, waiting)
	if err != nil {
		return nil, err
	}
	if !pod.hello.LimitsWrites {
		_ = pod.remove() // a sweep takes what is left
		return nil, errUnconfined
	}
	pod.baseInImage = true
	return pod, nil
}

// witness returns the probe's address once a Pod that no policy confines has lately reached it. Without that, a
// sandbox's failure to reach the address would prove nothing.
func (s *Sandbox) witness(ctx context.Context, waiting func()) (string, error) {
	if last := s.reached.Load(); last != nil && time.Since(last.at) < trustWitnessFor {
		return last.address, nil
	}
	manifest := s.manifest(WitnessRole, "", sandbox.Spec{}, 0)
	pod, err := s.cluster.start(ctx, manifest, link.Request{Op: link.Hello}, waiting)
	if err != nil {
		return "", err
	}
	defer pod.remove() //nolint:errcheck // a sweep takes what is left
	reached, err := pod.call(ctx, link.Request{Op: link.Reach, Address: s.Probe, Within: s.ShutWithin})
	if err != nil {
		return "", fmt.Errorf("nothing can show that a sandbox's network is shut, since a Pod with the label %s=%s "+
			"cannot reach the probe's address either; allow that, or set `kubernetes.probe` (%w)", RoleLabel, WitnessRole, err)
	}
	s.reached.Store(&sighting{address: reached.Address, at: time.Now(), limitsWrites: pod.hello.LimitsWrites})
	return reached.Address, nil
}

func (s *Sandbox) awaitShut(ctx context.Context, pod *running, probe string) error {
	ctx, cancel := context.WithTimeout(ctx, s.ShutWithin+answerWithin)
	defer cancel()
	_, err := pod.call(ctx, link.Request{Op: link.AwaitShut, Address: probe, Within: s.ShutWithin})
	return s.explainOpen(err, probe)
}

// explainOpen adds to link.ErrOpen what the owner can do about it.
func (s *Sandbox) explainOpen(err error, probe string) error {
	if errors.Is(err, link.ErrOpen) {
		return fmt.Errorf("%w: after %s it still reaches %s. The namespace %s needs a NetworkPolicy that denies all "+
			"traffic for the label %s=%s, and the cluster a network plugin that enforces it",
			err, s.ShutWithin, probe, s.Namespace, RoleLabel, SandboxRole)
	}
	return err
}

// ErrNoRoom means that Check could not tell, because the cluster has no room for a Pod just now.
var ErrNoRoom = errors.New("the cluster has no room for a Pod")

// Check runs a program in a real Pod, whose copy is under dir. It returns what the owner should know of that Pod.
func (s *Sandbox) Check(ctx context.Context, dir string) (caveat string, _ error) {
	dir, err := os.MkdirTemp(dir, ".probe-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	b, err := s.open(ctx, sandbox.Spec{Dir: dir, Gateway: http.NotFoundHandler(), Waiting: func() { cancel(ErrNoRoom) }})
	if err != nil {
		return "", err
	}
	defer b.Close()
	const script = `: > file && : < /dev/tcp/127.0.0.1/${http_proxy##*:}`
	p, err := b.Start(ctx, sandbox.Command{Program: "/bin/bash", Inside: true, Args: []string{"-c", script}})
	if err != nil {
		return "", err
	}
	switch {
	case !b.hello.LimitsWrites:
		caveat = "the node has no Landlock of Linux 6.2 or later, so an agent can signal its Pod's other programs, and " +
			"change its Pod's copy of its skills and attachments, and the node keeps no bases"
	case !b.hello.LimitsSignals:
		caveat = "the node has no Landlock of Linux 6.12 or later, so an agent can signal its Pod's other programs"
	}
	return caveat, p.Wait()
}
