# The shape of deploy/bundle.yaml and deploy/cr.yaml in percona/percona-server-mysql-operator at 9adfefaa.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: perconaservermysqls.ps.percona.com
spec:
  group: ps.percona.com
  scope: Namespaced
  names: {kind: PerconaServerMySQL, plural: perconaservermysqls}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: perconaservermysqlbackups.ps.percona.com
spec:
  group: ps.percona.com
  scope: Namespaced
  names: {kind: PerconaServerMySQLBackup, plural: perconaservermysqlbackups}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: percona-server-mysql-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: percona-server-mysql-operator}
rules: [{apiGroups: ["", apps, ps.percona.com], resources: ["*"], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: percona-server-mysql-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: percona-server-mysql-operator}
subjects: [{kind: ServiceAccount, name: percona-server-mysql-operator}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: percona-server-mysql-operator-config}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: percona-server-mysql-operator}
spec:
  selector: {matchLabels: {app: percona-server-mysql-operator}}
  template:
    metadata: {labels: {app: percona-server-mysql-operator}}
    spec:
      serviceAccountName: percona-server-mysql-operator
      containers: [{name: main, image: never-pulled, envFrom: [{configMapRef: {name: percona-server-mysql-operator-config}}]}]
---
apiVersion: ps.percona.com/v1
kind: PerconaServerMySQL
metadata: {name: ps-cluster1, finalizers: [percona.com/delete-mysql-pods-in-order]}
