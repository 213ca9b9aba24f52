package pod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/httpstream"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/klog/v2"

	"parley/internal/workspace/pod/link"
)

// cluster is the Pods of one namespace. It knows only that kind, since the whole clientset would double the build.
type cluster struct {
	config    *rest.Config
	client    *rest.RESTClient
	namespace string
	// grace is how long a link waits for a new exec stream.
	grace time.Duration
	// replaceAfter is the silence after which a stream is taken for broken.
	replaceAfter time.Duration
}

// longestSilence is longer than two of a Pod's pings.
const longestSilence = 25 * time.Second

const ownNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// findCluster takes the cluster that the server runs in unless it is given a file. It never looks for a file itself, so
// that no agent lands in whichever cluster a person has last worked with.
func findCluster(kubeconfig string) (_ *rest.Config, namespace string, _ error) {
	if kubeconfig == "" {
		config, err := rest.InClusterConfig()
		if err != nil {
			return nil, "", fmt.Errorf("this server is in no cluster, or has no service account's token; "+
				"set `kubernetes.kubeconfig` (%w)", err)
		}
		own, _ := os.ReadFile(ownNamespaceFile) // the owner may name one
		return config, strings.TrimSpace(string(own)), nil
	}
	loaded, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, "", fmt.Errorf("read `kubernetes.kubeconfig`: %w", err)
	}
	file := clientcmd.NewDefaultClientConfig(*loaded, &clientcmd.ConfigOverrides{})
	config, err := file.ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("read `kubernetes.kubeconfig`: %w", err)
	}
	namespace, _, err = file.Namespace()
	return config, namespace, err
}

func newCluster(kubeconfig, namespace string, grace time.Duration) (*cluster, error) {
	config, own, err := findCluster(kubeconfig)
	if err != nil {
		return nil, err
	}
	if namespace == "" {
		namespace = own
	}
	if namespace == "" {
		return nil, errors.New("set `kubernetes.namespace`")
	}
	// The library logs the end of each stream as an error. What matters is returned too.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(core.SchemeGroupVersion, &core.Pod{}, &core.PodList{})
	meta.AddToGroupVersion(scheme, core.SchemeGroupVersion)
	config.APIPath = "/api"
	config.GroupVersion = &core.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = "parley"
	// The API server shares itself out. The client's own limit would let only five Pods a second start.
	config.QPS = -1
	client, err := rest.RESTClientFor(config)
	return &cluster{config: config, client: client, namespace: namespace, grace: grace, replaceAfter: longestSilence}, err
}

func (c *cluster) pods(verb string) *rest.Request {
	return c.client.Verb(verb).Namespace(c.namespace).Resource("pods")
}

func (c *cluster) get(ctx context.Context, name string) (*core.Pod, error) {
	pod := &core.Pod{}
	err := c.pods(http.MethodGet).Name(name).Do(ctx).Into(pod)
	return pod, err
}

// remove succeeds for a Pod that is gone.
func (c *cluster) remove(ctx context.Context, name string) error {
	err := c.pods(http.MethodDelete).Name(name).Do(ctx).Error()
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the Pod %s: %w", name, err)
	}
	return nil
}

// exec runs the command that connects to a Pod's first process, until ctx ends or the Pod does.
func (c *cluster) exec(ctx context.Context, name string, input io.Reader, output io.Writer) error {
	address := c.pods(http.MethodPost).Name(name).SubResource("exec").Param("container", agentContainer).
		Param("command", link.Binary).Param("command", link.ConnectVerb).
		Param("stdin", "true").Param("stdout", "true").URL()
	webSocket, err := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, address.String())
	if err != nil {
		return err
	}
	older, err := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, address)
	if err != nil {
		return err
	}
	either, err := remotecommand.NewFallbackExecutor(webSocket, older, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return err
	}
	// The library waits for the answer to its upgrade whatever becomes of ctx, so it is left to end with its connection.
	ended := make(chan error, 1)
	go func() {
		ended <- either.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: input, Stdout: output})
	}()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
