root: stream
# Only Compose files and Kubernetes manifests are parsed.
triggers: ['services:', 'apiVersion:']

utils:
  pair:
    any: [{kind: block_mapping_pair}, {kind: flow_pair}]
  in-compose:
    inside: {stopBy: end, kind: block_mapping_pair, regex: '^services:', inside: {inside: {inside: {kind: document}}}}
  in-workload:
    inside: {stopBy: end, kind: block_mapping_pair, regex: '^spec:'}
  deployed:
    any: [{matches: in-compose}, {matches: in-workload}]
