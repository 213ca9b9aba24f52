// Command enforcer runs kube-router's network-policy controller on the test node. That release has known flaws, so it
// is only for tests.
//
//	enforcer KUBECONFIG SERVICE_RANGE NAMESPACE
//
// It never hears of the policies in NAMESPACE.
package main

import (
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"github.com/cloudnativelabs/kube-router/v2/pkg/controllers/netpol"
	"github.com/cloudnativelabs/kube-router/v2/pkg/healthcheck"
	"github.com/cloudnativelabs/kube-router/v2/pkg/options"
	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	kubeconfig, services, unenforced := os.Args[1], os.Args[2], os.Args[3]
	access, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	check(err)
	client := kubernetes.NewForConfigOrDie(access)
	pods := watch(client.CoreV1().RESTClient(), "pods", &core.Pod{}, fields.Everything())
	namespaces := watch(client.CoreV1().RESTClient(), "namespaces", &core.Namespace{}, fields.Everything())
	policies := watch(client.NetworkingV1().RESTClient(), "networkpolicies", &networking.NetworkPolicy{},
		fields.OneTermNotEqualSelector("metadata.namespace", unenforced))

	config := &options.KubeRouterConfig{
		EnableIPv4: true, ClusterIPCIDRs: []string{services}, NodePortRange: "30000-32767",
		IPTablesSyncPeriod: 10 * time.Second,
	}
	iptables, ipsets, err := netpol.NewIPTablesHandlers(config)
	check(err)
	controller, err := netpol.NewNetworkPolicyController(
		client, config, pods, policies, namespaces, new(sync.Mutex), iptables, ipsets)
	check(err)
	for informer, handler := range map[cache.SharedIndexInformer]cache.ResourceEventHandler{
		pods:       controller.PodEventHandler,
		namespaces: controller.NamespaceEventHandler,
		policies:   controller.NetworkPolicyEventHandler,
	} {
		_, err := informer.AddEventHandler(handler)
		check(err)
	}

	rounds := make(chan *healthcheck.ControllerHeartbeat)
	var running sync.WaitGroup
	running.Add(1)
	go controller.Run(rounds, nil, &running)
	for range rounds {
		fmt.Println("enforcing")
	}
}

func watch(client cache.Getter, resource string, kind runtime.Object, only fields.Selector) cache.SharedIndexInformer {
	source := cache.NewListWatchFromClient(client, resource, "", only)
	indexes := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	informer := cache.NewSharedIndexInformer(source, kind, 0, indexes)
	go informer.Run(nil)
	cache.WaitForCacheSync(nil, informer.HasSynced)
	return informer
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
