# One of the applications in the tenfold benchmark. No controller adds to these kinds, so the count is exact.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: NAME
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: NAME
data:
  mode: production
---
apiVersion: v1
kind: Secret
metadata:
  name: NAME
stringData:
  password: dummy
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: NAME
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: NAME
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: NAME}
subjects:
- {kind: ServiceAccount, name: NAME}
---
apiVersion: v1
kind: Pod
metadata:
  name: NAME
spec:
  serviceAccountName: NAME
  containers:
  - name: main
    image: never-pulled
    envFrom:
    - configMapRef: {name: NAME}
    - secretRef: {name: NAME}
