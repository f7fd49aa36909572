rules:
  - id: container-privileged
    title: Privileged container
    cwe: CWE-250
    severity: NON_BLOCKING
    explanation: It has every capability and device, so whoever takes over the process has the host.
    fix: Remove `privileged` and add the one capability that the process needs.
    rule: {all: [{matches: pair}, {regex: '^privileged:\s*["'']?(?i:true|yes)\b'}, {matches: deployed}]}
    must_match:
      - "services:\n  web:\n    privileged: true"
      - "apiVersion: v1\nspec:\n  containers:\n    - securityContext: {privileged: true}"
    must_not_match: ["services:\n  web:\n    privileged: false"]

  - id: container-runtime-socket
    title: Container can control the container runtime
    cwe: CWE-250
    severity: NON_BLOCKING
    explanation: With the runtime's socket, even mounted read-only, a process can start a container that owns the host.
    fix: Remove the mount, or put a proxy in front that allows only the calls that are needed.
    rule:
      all:
        - any: [{kind: plain_scalar}, {kind: double_quote_scalar}, {kind: single_quote_scalar}]
        - regex: '^["'']?(/var)?/run/(docker|containerd/containerd|crio/crio)\.sock'
        - inside: {stopBy: end, matches: pair, regex: '^volumes:'}
        - not: {inside: {inside: {matches: pair, regex: '^target:'}}}
    must_match: ["services:\n  web:\n    volumes:\n      - /var/run/docker.sock:/var/run/docker.sock"]
    must_not_match: ["services:\n  web:\n    volumes:\n      - ./data:/data"]

  - id: container-host-namespace
    title: Container shares a namespace with the host
    cwe: CWE-653
    severity: NON_BLOCKING
    explanation: It can see the host's processes or reach services that listen only on the host's loopback.
    fix: Remove the setting, and publish the ports that are needed.
    rule:
      all:
        - matches: pair
        - regex: '^(host(PID|IPC|Network):\s*true|(network_mode|pid|ipc):\s*["'']?host\b)'
        - matches: deployed
    must_match: ["apiVersion: v1\nspec:\n  hostPID: true", "services:\n  web:\n    network_mode: host"]
    must_not_match: ["services:\n  web:\n    network_mode: bridge"]

  - id: container-broad-capability
    title: Container is given administrative rights over the kernel
    cwe: CWE-250
    severity: NON_BLOCKING
    explanation: '`SYS_ADMIN`, `ALL` and an unconfined profile each open known ways out of a container.'
    fix: Drop all capabilities and add back the narrow ones that are needed.
    rule:
      all:
        - matches: pair
        - regex: '(?s)^(cap_add|add):.*\b(ALL|(CAP_)?SYS_(ADMIN|MODULE))\b|^security_opt:.*unconfined'
        - matches: deployed
    must_match: ["services:\n  web:\n    cap_add: [SYS_ADMIN]"]
    must_not_match: ["services:\n  web:\n    cap_drop: [ALL]\n    cap_add: [NET_BIND_SERVICE]"]

  - id: container-root
    title: Container is allowed to be root
    cwe: CWE-250
    severity: NOTE
    explanation: Root in the container makes any flaw in the runtime or a mount much worse.
    fix: Run as an unprivileged user, and forbid privilege escalation.
    rule:
      all:
        - matches: pair
        - regex: '^(runAsUser:\s*0$|runAsNonRoot:\s*false|allowPrivilegeEscalation:\s*true|user:\s*["'']?(root|0)\b)'
        - matches: deployed
    must_match: ["apiVersion: v1\nspec:\n  securityContext:\n    runAsUser: 0"]
    must_not_match: ["apiVersion: v1\nspec:\n  securityContext:\n    runAsUser: 1000"]

  - id: kubernetes-host-path
    title: Pod mounts a system folder of the node
    cwe: CWE-668
    severity: NON_BLOCKING
    explanation: The node's credentials and configuration become readable, and often writable, from the pod.
    fix: Use a persistent volume, a ConfigMap or an `emptyDir`.
    rule: {matches: pair, regex: '(?m)\AhostPath:[\s{]*path:\s*["'']?/(etc|root|proc|home|var/lib/kubelet)?/?["'']?\s*([,}]|$)'}
    must_match: ["apiVersion: v1\nspec:\n  volumes:\n    - hostPath:\n        path: /"]
    must_not_match: ["apiVersion: v1\nspec:\n  volumes:\n    - hostPath:\n        path: /srv/cache"]

  - id: kubernetes-unlimited-role
    title: Role that allows everything
    cwe: CWE-269
    severity: NON_BLOCKING
    explanation: Whoever holds it can read every secret and start any pod.
    fix: List the resources and verbs that are needed.
    rule:
      any:
        - kind: block_mapping
          all:
            - has: {regex: '^verbs:[\s\[-]*["'']\*'}
            - has: {regex: '^resources:[\s\[-]*["'']\*'}
        - {kind: block_mapping_pair, regex: '(?s)^roleRef:.*name:\s*["'']?cluster-admin\b'}
    must_match: ["apiVersion: rbac.authorization.k8s.io/v1\nrules:\n  - resources: ['*']\n    verbs: ['*']"]
    must_not_match: ["apiVersion: rbac.authorization.k8s.io/v1\nrules:\n  - resources: [pods]\n    verbs: ['*']"]

  - id: kubernetes-literal-secret
    title: Credential written in a manifest
    cwe: CWE-798
    severity: NON_BLOCKING
    explanation: Everyone who can read the repository has the credential; base64 does not hide it.
    fix: Refer to a Secret that is created outside the repository, and replace the value that was exposed.
    rule:
      any:
        - kind: block_mapping_pair
          regex: '^value:\s*["'']?[^\s"''$<_/][^\s]{3,}$'
          inside: {has: {regex: '(?i)^name:\s*["'']?\w*(password|passwd|secret|token|(api|secret|access)_?key)["'']?$'}}
        - kind: block_mapping_pair
          regex: '^(data|stringData):\s*[\w.-]+:\s*["'']?[^\s"''$<_{]{4,}'
          inside: {has: {regex: '^kind:\s*Secret$'}}
          # `config-credential` reports this, at the line that holds it.
          not: {regex: '(?im)^\s*\w*password:\s*["'']?[a-z\d]{4,}["'']?$'}
    must_match:
      - "apiVersion: v1\nspec:\n  env:\n    - name: DB_PASSWORD\n      value: tulip-42"
      - "apiVersion: v1\nkind: Secret\ndata:\n  db: dHVsaXA="
    must_not_match: ["apiVersion: v1\nspec:\n  env:\n    - name: DB_PASSWORD\n      value: {{ .Values.password }}"]

  - id: compose-published-database
    title: Database port published on every interface
    cwe: CWE-668
    severity: NOTE
    explanation: Docker's published ports bypass the host's firewall rules.
    fix: Publish it as `127.0.0.1:PORT:PORT`, or not at all; other services reach it by name.
    rule:
      kind: block_sequence_item
      regex: '^-\s*["'']?(0\.0\.0\.0:)?\d+:(5432|3306|6379|27017|9200|11211|1433)\b'
      matches: in-compose
    must_match: ["services:\n  db:\n    ports:\n      - 5432:5432"]
    must_not_match: ["services:\n  db:\n    ports:\n      - 127.0.0.1:5432:5432"]
