# docs/kubernetes.md is the guide.

# The image that you built from the Dockerfile, with its tag or digest. The sandboxes run it too.
image: ""
imagePullSecrets: []

# More than one server needs database, snapshots and secret_key in config.
replicas: 1

# Runs the servers' Pods without Parley, for commands that need it stopped: parley restore and parley migrate.
maintenance: false

# Parley's configuration. The chart adds listen, data_dir, kubernetes.image and kubernetes.namespace.
config:
  sandbox: kubernetes
  public_url: http://localhost:7700

# The name of a Secret of yours. config has each of its keys as "${KEY}", and as {file: KEY}.
secret: ""

# The name of a Secret of the type kubernetes.io/dockerconfigjson, with which the servers sign in to registries: to push
# to config.kubernetes.registry, and to look up images.
registrySecret: ""

sandboxes:
  # The default is NAMESPACE-RELEASE-sandboxes. The servers can run any Pod there, so keep nothing else in it.
  namespace: ""
  createNamespace: true
  # The Pod Security level of the namespace that the chart creates.
  podSecurity: restricted

# Each server's data folder. Without persistence it is an emptyDir, which needs the same keys as several servers do.
persistence:
  enabled: true
  size: 20Gi
  storageClass: ""

# For the host of config.public_url, and the hosts under config.preview_domain.
ingress:
  enabled: false
  className: ""
  annotations: {}
  tlsSecret: ""

# Who may connect to the servers, as the peers of a NetworkPolicy. With none, the servers get no policy.
allowFrom: []

# At least config.drain, and a minute for saving the conversations.
terminationGracePeriodSeconds: 90

resources:
  requests: {cpu: 250m, memory: 256Mi}

serviceAccountAnnotations: {}
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
# Replaces the default, which spreads the servers over the nodes.
affinity: {}
env: []
volumes: []
volumeMounts: []
