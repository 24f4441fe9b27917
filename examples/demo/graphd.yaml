data: data
policy: server.cedar
policy_data: groups.yaml
graphs:
  space:
    schema: space.pg
    queries: [space.gq]
    policy: space.cedar
    policy_data: groups.yaml
