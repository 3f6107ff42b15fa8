password: hunter2
port: 80
clusterRole: true
# The end of the name of a further ConfigMap, or the whole name of one to take over.
extra: ""
adopt: ""
# A CRD or a Namespace among the templates, and hooks for the release's deletion.
definition: false
namespace: false
hooks: false
