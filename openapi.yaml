openapi: 3.1.0
info:
  title: graphd
  version: "1"
  license: {name: MIT, identifier: MIT}
  description: |
    Typed graphs with branches, commits and three-way merges.

    Every protected route needs the header `Lockstep-Http-Api: 1`. Times are Unix
    microseconds. Unknown query parameters and body fields are refused. Each `Lockstep-`
    header may also be written with `Omnigraph-`.
security:
  - bearer: []
tags:
  - {name: graphs, description: "The server, its graphs, their schemas and the caller's access."}
  - {name: queries, description: Reads and writes in GQ.}
  - {name: data, description: Bulk loading and export.}
  - {name: branches, description: Branches and merges.}
  - {name: commits, description: "History, diffs and held commits."}
  - {name: changes, description: The change feed.}
  - {name: blobs, description: Binary properties.}

x-contract: "1"
x-header-prefix: Omnigraph

x-mcp:
  instructions: |
    This server keeps typed graphs with git-like branches and commits.

    To read: call `graphs` to find a graph id, then `schema` to learn its node and edge types, then `query` with either the `name` of a stored read (`queries` lists them) or your own GQ source. If `graphs` is refused, ask the user for the id; the other tools still work. Read omnigraph://best-practices/queries before writing GQ, and omnigraph://best-practices/index for the other references.

    To write: `access` says what you may do on a branch. Make a branch with `branches_create`, change it with `mutate` or `load`, review it with `branches_diff`, then `branches_merge`. When a write depends on a read, pass the read's `graph_commit_id` as `if_graph_commit`.

    A refusal carries `disposition.action`: fix the request, refresh what you read, retry later, or reconcile. After `outcome_unknown` the write may have landed, so check with `commits_list` before sending it again.
  arguments: {graph_id: graph}
  scope: {argument: graph, listedBy: graphs, values: graphs.graph_id}
  resources:
    - uri: omnigraph://graphs
      name: graphs
      title: Graphs
      description: The ids and names of the graphs.
      tool: graphs
    - uri: omnigraph://graphs/{graph}/schema
      name: schema
      title: Graph schema
      description: The node and edge types of a graph, as .pg source.
      mediaType: text/plain
      tool: schema
      text: $response.body#/schema_source
    - uri: omnigraph://graphs/{graph}/branches
      name: branches
      title: Graph branches
      description: The names of a graph's branches.
      tool: branches_list
    - uri: omnigraph://best-practices/{topic}
      mediaType: text/markdown
      files: docs/agent/{topic}.md

x-policy:
  actions:
    - read
    - export
    - change
    - bulk_load
    - branch_create
    - branch_merge
    - branch_delete
    - commit_publish
    - commit_drop
    - invoke_query
    - graph_list
  attributes: [branch, target_branch]
  resources:
    Graph: {listedBy: graph_list}

paths:
  /healthz:
    get:
      operationId: getHealth
      tags: [graphs]
      summary: Check the server
      description: Says that the server is up, and gives its version.
      security: []
      x-mcp: {tool: health}
      x-policy: public
      responses:
        "200":
          description: The server is up.
          content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
    head:
      operationId: probeHealth
      tags: [graphs]
      summary: Check the server and its contract
      description: Answers with headers alone. `Lockstep-Http-Api` names the contract that the server speaks.
      security: []
      x-mcp: false
      x-policy: public
      responses:
        "200": {description: The server is up.}

  /graphs:
    get:
      operationId: listGraphs
      tags: [graphs]
      summary: List graphs
      description: Lists every configured graph with its state.
      x-mcp:
        tool: graphs
        when: {credential: other}
        description: >-
          Lists the graphs. Start here: the other tools take a `graph_id` from this list as `graph`.
          If it is refused with 403, ask the user for the id; the other tools may still work.
      x-policy: {action: graph_list, resource: server}
      responses:
        "200":
          description: The graphs, sorted by id.
          x-mcp: {omit: [graphs.state]}
          content: {application/json: {schema: {$ref: "#/components/schemas/GraphStates"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/discovery:
    get:
      operationId: discoverGraphs
      tags: [graphs]
      summary: List graphs
      description: Lists the graphs that are not hidden from the caller, who must hold a signed or OIDC token.
      x-mcp:
        tool: graphs
        when: {credential: identity}
        description: >-
          Lists the graphs. Start here: the other tools take a `graph_id` from this list as `graph`.
          If it is refused with 403, ask the user for the id; the other tools may still work.
      x-policy: {action: none, credential: identity, resource: server}
      responses:
        "200":
          description: The graphs, sorted by id.
          content: {application/json: {schema: {$ref: "#/components/schemas/GraphNames"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/schema:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    get:
      operationId: getSchema
      tags: [graphs]
      summary: Read a graph's schema
      description: >-
        Gives the node types, edge types, properties and constraints of a graph as .pg source.
        Read it before writing a query or a load. The schema is the same on every branch.
      x-mcp: {tool: schema}
      x-policy: {action: read, resource: {Graph: $request.path.graph_id}}
      responses:
        "200":
          description: The schema.
          content: {application/json: {schema: {$ref: "#/components/schemas/SchemaSource"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/access:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    get:
      operationId: getAccess
      tags: [graphs]
      summary: Learn your access
      description: >-
        Says who you are and what the policy lets you do, without doing it. Give `branch` to learn what
        you may do there, and also `target_branch` to learn whether you may create that branch from
        `branch` or merge `branch` into it. The branches need not exist.
      x-mcp: {tool: access}
      x-policy: {action: none, resource: {Graph: $request.path.graph_id}}
      parameters:
        - name: branch
          in: query
          description: The branch to ask about; the source of a branch creation or merge.
          schema: {type: string, minLength: 1}
        - name: target_branch
          in: query
          description: The destination of a branch creation or merge. Needs `branch`.
          schema: {type: string, minLength: 1}
      responses:
        "200":
          description: The caller's access.
          content: {application/json: {schema: {$ref: "#/components/schemas/Access"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/snapshot:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    get:
      operationId: getSnapshot
      tags: [graphs]
      summary: Describe a branch's head
      description: Gives the id of a branch's head commit and the number of entities of each type in it.
      x-mcp: {tool: snapshot}
      x-policy:
        action: read
        resource: {Graph: $request.path.graph_id}
        context: {branch: $request.query.branch}
      parameters: [{$ref: "#/components/parameters/Branch"}]
      responses:
        "200":
          description: The head.
          content: {application/json: {schema: {$ref: "#/components/schemas/Snapshot"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/queries:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    get:
      operationId: listQueries
      tags: [queries]
      summary: List stored queries
      description: >-
        Lists the graph's stored queries with their typed parameters. Pass an entry's `name` to `query`,
        or to `mutate` if it has `mutation: true`. Prefer a stored query to your own source when one fits.
      x-mcp: {tool: queries}
      x-policy:
        action: read
        resource: {Graph: $request.path.graph_id}
        context: {branch: main}
      responses:
        "200":
          description: The stored queries, sorted by name.
          content: {application/json: {schema: {$ref: "#/components/schemas/Catalog"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/query:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    post:
      operationId: query
      tags: [queries]
      summary: Read from a graph
      description: >-
        Runs a read declared in GQ source, or one of the statements `branch list`, `branch diff`,
        `branch merge-base`, `branch merge ... dry run` and `explain`. A write is refused.
      x-mcp:
        tool: query
        when: {present: [query]}
        readOnly: true
        description: &queryTool |-
          Reads from a graph. Give the `name` of a stored read (see `queries`), or GQ source in `query`:

          query friends($name: String) { match { $p: Person { name: $name } $p knows $f $f.age > 30 } return { $f.name, $f.age } order { $f.age desc } limit 20 }

          Values go in `params`. Take type and property names from `schema`; omnigraph://best-practices/queries has the language. Source may also be one statement: `branch list`, `branch diff X`, `branch merge-base X`, `branch merge X dry run`, `explain query ...` or `explain load csv ...`. Writes are refused: use `mutate`. Add a `limit` unless the answer is surely small.
      x-policy: {resource: {Graph: $request.path.graph_id}, then: handler}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/QueryInput"}}}
      responses:
        "200":
          description: The rows.
          content: {application/json: {schema: {$ref: "#/components/schemas/Read"}}}
        "409": {$ref: "#/components/responses/Conflict"}
        "424": {$ref: "#/components/responses/SourceMissing"}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/mutate:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    post:
      operationId: mutate
      tags: [queries]
      summary: Write to a graph
      description: >-
        Runs a mutation declared in GQ source as one commit, or one of the statements `branch create`,
        `branch delete`, `branch merge`, `commit publish`, `commit drop` and `load csv`. A read is refused.
      x-mcp:
        tool: mutate
        when: {present: [query], absent: [if_graph_commit]}
        hide: [Lockstep-If-Graph-Commit]
        description: &mutateTool |-
          Writes to a branch, as one commit or not at all. Give the `name` of a stored mutation (see `queries`), or GQ source in `query`:

          query add($name: String, $friend: String) { insert Person { name: $name } insert Knows { from: $name, to: $friend } }

          The other writes are `update Person set { age: $age } where name = $name` and `delete Person where name = $name`; a delete cannot share a declaration with an insert or update. Inserting an existing key replaces that node whole. Put `as commit` before the body to propose a commit without moving the branch. Values go in `params`; omnigraph://best-practices/data has the rest. Pass a read's `graph_commit_id` as `if_graph_commit` to write only if the branch has not moved since.
      x-policy: {resource: {Graph: $request.path.graph_id}, then: handler}
      parameters: [{$ref: "#/components/parameters/NoGraphCommit"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/MutateInput"}}}
      responses:
        "200":
          description: What changed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}
        "409": {$ref: "#/components/responses/Conflict"}
        "412": {$ref: "#/components/responses/Stale"}
        "424": {$ref: "#/components/responses/SourceMissing"}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/mutate/if-graph-commit:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    post:
      operationId: mutateIf
      tags: [queries]
      summary: Write to a graph if its branch has not moved
      description: Runs a mutation declared in GQ source if the branch's head is the given commit. Statements are refused.
      x-mcp:
        tool: mutate
        when: {present: [query, if_graph_commit]}
        arguments: {Lockstep-If-Graph-Commit: if_graph_commit}
        title: Write to a graph
        description: *mutateTool
      x-policy: {resource: {Graph: $request.path.graph_id}, then: handler}
      parameters: [{$ref: "#/components/parameters/IfGraphCommit"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/MutateInput"}}}
      responses:
        "200":
          description: What changed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}
        "412": {$ref: "#/components/responses/Stale"}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/queries/{query_name}:
    parameters:
      - $ref: "#/components/parameters/Graph"
      - $ref: "#/components/parameters/QueryName"
    post:
      operationId: invokeQuery
      tags: [queries]
      summary: Run a stored query
      description: Runs a stored read or mutation.
      x-mcp:
        - tool: query
          when: {absent: [query]}
          readOnly: true
          arguments: {query_name: name}
          set: {expect_mutation: false}
          hide: [Lockstep-If-Graph-Commit]
          title: Read from a graph
          description: *queryTool
        - tool: mutate
          when: {absent: [query, if_graph_commit]}
          arguments: {query_name: name}
          set: {expect_mutation: true}
          hide: [snapshot, Lockstep-If-Graph-Commit]
      x-policy: {action: invoke_query, resource: {Graph: $request.path.graph_id}, masked: true, then: handler}
      parameters: [{$ref: "#/components/parameters/NoGraphCommit"}]
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/InvokeInput"}}}
      responses:
        "200":
          description: The rows of a read, or what a mutation changed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Invoked"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/queries/{query_name}/if-graph-commit:
    parameters:
      - $ref: "#/components/parameters/Graph"
      - $ref: "#/components/parameters/QueryName"
    post:
      operationId: invokeQueryIf
      tags: [queries]
      summary: Run a stored mutation if its branch has not moved
      description: Runs a stored mutation if the branch's head is the given commit. A stored read is refused.
      x-mcp:
        tool: mutate
        when: {present: [if_graph_commit], absent: [query]}
        arguments: {query_name: name, Lockstep-If-Graph-Commit: if_graph_commit}
        set: {expect_mutation: true}
        hide: [snapshot]
      x-policy: {action: invoke_query, resource: {Graph: $request.path.graph_id}, masked: true, then: handler}
      parameters: [{$ref: "#/components/parameters/IfGraphCommit"}]
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/InvokeInput"}}}
      responses:
        "200":
          description: What changed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}
        "412": {$ref: "#/components/responses/Stale"}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/load:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    post:
      operationId: load
      tags: [data]
      summary: Load nodes and edges
      description: >-
        Loads NDJSON into a branch, as one commit or not at all. Use it for more than a few entities.
        With `from`, a missing branch is created first. A tool call holds at most 64 KiB: split a
        larger load, or send it to the route `POST /graphs/{graph_id}/load/ndjson`.
      x-max-body-bytes: 33554432
      x-mcp: {tool: load, hide: [Lockstep-If-Graph-Commit]}
      x-policy:
        action: change
        resource: {Graph: $request.path.graph_id}
        context: {branch: "$request.body#/branch"}
      parameters: [{$ref: "#/components/parameters/NoGraphCommit"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/LoadInput"}}}
      responses:
        "200":
          description: What was loaded.
          content: {application/json: {schema: {$ref: "#/components/schemas/Loaded"}}}
        "409": {$ref: "#/components/responses/Conflict"}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/load/ndjson:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    post:
      operationId: loadNdjson
      tags: [data]
      summary: Load an NDJSON body
      description: Loads the request body into a branch, as one commit or not at all.
      x-max-body-bytes: 33554432
      x-mcp: false
      x-policy:
        action: change
        resource: {Graph: $request.path.graph_id}
        context: {branch: $request.query.branch}
      parameters:
        - name: mode
          in: query
          required: true
          schema: {$ref: "#/components/schemas/LoadMode"}
        - $ref: "#/components/parameters/Branch"
        - name: from
          in: query
          description: The branch to create `branch` from if it is missing. Ignored when it exists.
          schema: {type: string, minLength: 1}
        - $ref: "#/components/parameters/NoGraphCommit"
      requestBody:
        required: true
        content: {application/x-ndjson: {schema: {type: string, format: binary}}}
      responses:
        "200":
          description: What was loaded.
          content: {application/json: {schema: {$ref: "#/components/schemas/Loaded"}}}
        "409": {$ref: "#/components/responses/Conflict"}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/load/bulk:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    post:
      operationId: loadBulk
      tags: [data]
      summary: Load an NDJSON body of any size
      description: >-
        Loads the request body into a branch, as one commit or not at all. Other writes to the graph wait
        meanwhile, so it needs `bulk_load` as well as `change`. Once the answer has begun, a caller who
        leaves ends the load.
      x-max-body-bytes: 1099511627776
      x-mcp: false
      x-policy:
        action: bulk_load
        resource: {Graph: $request.path.graph_id}
        context: {branch: $request.query.branch}
      parameters:
        - name: mode
          in: query
          required: true
          schema: {$ref: "#/components/schemas/LoadMode"}
        - $ref: "#/components/parameters/Branch"
        - name: from
          in: query
          description: The branch to create `branch` from if it is missing. Ignored when it exists.
          schema: {type: string, minLength: 1}
        - $ref: "#/components/parameters/NoGraphCommit"
      requestBody:
        required: true
        content: {application/x-ndjson: {schema: {type: string, format: binary}}}
      responses:
        "200":
          description: >-
            A `progress` event each second, which has `read_bytes` and `total_bytes`. The last event is
            `loaded`, with what `/load` answers, or `refused`, with an error.
          content: {text/event-stream: {schema: {type: string}}}
        "409": {$ref: "#/components/responses/Conflict"}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/export:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    post:
      operationId: export
      tags: [data]
      summary: Export a branch
      description: Streams the head of a branch as NDJSON with ids, nodes before edges, in a form that loads again.
      x-mcp: false
      x-policy:
        action: export
        resource: {Graph: $request.path.graph_id}
        context: {branch: "$request.body#/branch"}
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/ExportInput"}}}
      responses:
        "200":
          description: One entity a line.
          content: {application/x-ndjson: {schema: {type: string, format: binary}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/branches:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    get:
      operationId: listBranches
      tags: [branches]
      summary: List branches
      description: Lists the names of a graph's branches.
      x-mcp: {tool: branches_list}
      x-policy: {action: read, resource: {Graph: $request.path.graph_id}}
      parameters:
        - name: detailed
          in: query
          description: Also give the head and origin of each branch that you may read.
          schema: {type: boolean, default: false}
      responses:
        "200":
          description: The branches.
          content: {application/json: {schema: {$ref: "#/components/schemas/Branches"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}
    post:
      operationId: createBranch
      tags: [branches]
      summary: Create a branch
      description: >-
        Creates a branch at the head of another, or at a published commit. It copies no data and writes no
        commit. A name that is taken is a conflict, as is `a` beside `a/b`.
      x-mcp: {tool: branches_create, destructive: false, hide: [Lockstep-If-Graph-Commit]}
      x-policy: {resource: {Graph: $request.path.graph_id}, then: handler}
      parameters: [{$ref: "#/components/parameters/NoGraphCommit"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/BranchInput"}}}
      responses:
        "200":
          description: The new branch.
          content: {application/json: {schema: {$ref: "#/components/schemas/BranchCreated"}}}
        "409": {$ref: "#/components/responses/Conflict"}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/branches/{branch_name}:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    delete:
      operationId: deleteBranch
      tags: [branches]
      summary: Delete a branch
      description: >-
        Deletes a branch, merged or not. What was not merged is lost, with its proposals, within a day;
        its change cursors expire. `main` cannot be deleted.
      x-mcp: {tool: branches_delete, arguments: {branch_name: name}, hide: [Lockstep-If-Graph-Commit]}
      x-policy:
        action: branch_delete
        resource: {Graph: $request.path.graph_id}
        context: {target_branch: $request.path.branch_name}
      parameters:
        - name: branch_name
          in: path
          required: true
          description: The branch to delete.
          schema: {type: string}
        - $ref: "#/components/parameters/NoGraphCommit"
      responses:
        "200":
          description: The branch is gone.
          content: {application/json: {schema: {$ref: "#/components/schemas/BranchDeleted"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/branches/merge:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    post:
      operationId: mergeBranch
      tags: [branches]
      summary: Merge a branch
      description: >-
        Merges `source` into `target` as one commit, and keeps `source`. Entities compare whole, so two
        different changes to one entity conflict. A conflict writes nothing and lists the causes in
        `merge_conflicts`: make the entity the same on both branches, then merge again.
      x-mcp: {tool: branches_merge, hide: [dry_run, as_commit, Lockstep-If-Graph-Commit]}
      x-policy: {resource: {Graph: $request.path.graph_id}, then: handler}
      parameters: [{$ref: "#/components/parameters/NoGraphCommit"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/MergeInput"}}}
      responses:
        "200":
          description: The outcome.
          content: {application/json: {schema: {$ref: "#/components/schemas/Merged"}}}
        "409": {$ref: "#/components/responses/Conflict"}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/branches/diff:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    get:
      operationId: diffBranch
      tags: [branches]
      summary: Review what a branch changed
      description: >-
        Lists what `source` has changed since its merge base with `target`, which is what a merge would
        bring. To continue, pass `next_page_token` as `page_token` and keep the other arguments.
      x-mcp: {tool: branches_diff, paging: [limit, page_token]}
      x-policy: {resource: {Graph: $request.path.graph_id}, then: handler}
      parameters:
        - $ref: "#/components/parameters/Source"
        - $ref: "#/components/parameters/Target"
        - $ref: "#/components/parameters/Kinds"
        - $ref: "#/components/parameters/Types"
        - $ref: "#/components/parameters/Ops"
        - $ref: "#/components/parameters/PageToken"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page of changes.
          content: {application/json: {schema: {$ref: "#/components/schemas/Diff"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/branches/merge-base:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    get:
      operationId: getMergeBase
      tags: [branches]
      summary: Find where two branches diverged
      description: Gives the heads of two branches and their latest common ancestor, against which a merge compares them.
      x-mcp: {tool: branches_merge_base}
      x-policy: {resource: {Graph: $request.path.graph_id}, then: handler}
      parameters:
        - $ref: "#/components/parameters/Source"
        - $ref: "#/components/parameters/Target"
      responses:
        "200":
          description: The merge base.
          content: {application/json: {schema: {$ref: "#/components/schemas/MergeBase"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/commits:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    get:
      operationId: listCommits
      tags: [commits]
      summary: List commits
      description: >-
        Lists a branch's history, or the commits held for it, newest first. The history is as long as a page allows unless
        you give `limit` or `page_token`; the other listings take neither.
      x-mcp: {tool: commits_list, paging: [limit, page_token]}
      x-policy:
        action: read
        resource: {Graph: $request.path.graph_id}
        context: {branch: $request.query.branch}
      parameters:
        - $ref: "#/components/parameters/Branch"
        - name: listing
          in: query
          schema: {$ref: "#/components/schemas/Listing"}
        - name: limit
          in: query
          description: The most commits in a page.
          schema: {type: integer, minimum: 1, maximum: 1000}
        - $ref: "#/components/parameters/PageToken"
      responses:
        "200":
          description: The commits.
          content: {application/json: {schema: {$ref: "#/components/schemas/Commits"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/commits/{commit_id}:
    parameters:
      - $ref: "#/components/parameters/Graph"
      - $ref: "#/components/parameters/CommitID"
    get:
      operationId: getCommit
      tags: [commits]
      summary: Describe a commit
      description: Gives a commit's parents, branch, author, time and kind.
      x-mcp: {tool: commits_get}
      x-policy: {resource: {Graph: $request.path.graph_id}, then: handler}
      responses:
        "200":
          description: The commit.
          content: {application/json: {schema: {$ref: "#/components/schemas/Commit"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}
    delete:
      operationId: dropCommit
      tags: [commits]
      summary: Drop a held commit
      description: >-
        Discards a proposal, or an unattached snapshot with everything built on it. A published commit
        cannot be dropped.
      x-mcp: {tool: commits_drop, hide: [Lockstep-If-Graph-Commit]}
      x-policy: {resource: {Graph: $request.path.graph_id}, then: handler}
      parameters: [{$ref: "#/components/parameters/NoGraphCommit"}]
      responses:
        "204": {description: The commit is gone.}
        "409": {$ref: "#/components/responses/Conflict"}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/commits/{commit_id}/changes:
    parameters:
      - $ref: "#/components/parameters/Graph"
      - $ref: "#/components/parameters/CommitID"
    get:
      operationId: getCommitChanges
      tags: [commits]
      summary: See what a commit changed
      description: >-
        Lists a commit's changes against its first parent. To continue, pass `next_page_token` as
        `page_token` and keep the other arguments.
      x-mcp: {tool: commits_changes, paging: [limit, page_token]}
      x-policy: {resource: {Graph: $request.path.graph_id}, then: handler}
      parameters:
        - $ref: "#/components/parameters/Kinds"
        - $ref: "#/components/parameters/Types"
        - $ref: "#/components/parameters/Ops"
        - $ref: "#/components/parameters/PageToken"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page of changes.
          content: {application/json: {schema: {$ref: "#/components/schemas/CommitChanges"}}}
        "409": {$ref: "#/components/responses/Conflict"}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/commits/{commit_id}/publish:
    parameters:
      - $ref: "#/components/parameters/Graph"
      - $ref: "#/components/parameters/CommitID"
    post:
      operationId: publishCommit
      tags: [commits]
      summary: Publish a proposal
      description: >-
        Moves a branch's head to a commit that was written for it `as commit`. If the branch has moved
        since, the answer is 412 and the proposal must be written again. Publishing twice is harmless.
      x-mcp: {tool: commits_publish, idempotent: true, hide: [Lockstep-If-Graph-Commit]}
      x-policy: {resource: {Graph: $request.path.graph_id}, then: handler}
      parameters: [{$ref: "#/components/parameters/NoGraphCommit"}]
      responses:
        "200":
          description: The commit, now published.
          content: {application/json: {schema: {$ref: "#/components/schemas/Commit"}}}
        "409": {$ref: "#/components/responses/Conflict"}
        "412": {$ref: "#/components/responses/Stale"}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/diff:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    get:
      operationId: diff
      tags: [commits]
      summary: Compare two states
      description: >-
        Lists the net changes that turn `from` into `to`. To continue, pass `next_page_token` as
        `page_token` and keep the other arguments.
      x-mcp: {tool: diff, paging: [limit, page_token]}
      x-policy: {resource: {Graph: $request.path.graph_id}, then: handler}
      parameters:
        - name: from
          in: query
          required: true
          description: The earlier side, a branch name or else a commit id.
          schema: {type: string, minLength: 1}
        - name: to
          in: query
          required: true
          description: The later side, a branch name or else a commit id.
          schema: {type: string, minLength: 1}
        - $ref: "#/components/parameters/Kinds"
        - $ref: "#/components/parameters/Types"
        - $ref: "#/components/parameters/Ops"
        - $ref: "#/components/parameters/PageToken"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page of changes.
          content: {application/json: {schema: {$ref: "#/components/schemas/Diff"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/changes:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    get:
      operationId: pollChanges
      tags: [changes]
      summary: Follow a branch's changes
      description: >-
        Gives one block of changes for each commit on a branch, oldest first. Begin with `start`. While
        the answer has `next_page_token`, pass it as `page_token`; the last page has a `cursor` to keep
        for the next poll. Give only one of the three, and keep the branch and filters the same.
      x-mcp: {tool: changes_poll, paging: [limit, page_token]}
      x-policy:
        action: read
        resource: {Graph: $request.path.graph_id}
        context: {branch: $request.query.branch}
      parameters:
        - $ref: "#/components/parameters/Branch"
        - name: cursor
          in: query
          description: The `cursor` of the last poll.
          schema: {type: string, minLength: 1}
        - name: start
          in: query
          description: "Where a first poll begins: `now` (the default), `beginning` or `after:<commit_id>`."
          schema: {type: string, minLength: 1}
        - $ref: "#/components/parameters/Kinds"
        - $ref: "#/components/parameters/Types"
        - $ref: "#/components/parameters/Ops"
        - $ref: "#/components/parameters/PageToken"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page of the feed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Feed"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/changes/baseline:
    parameters: [{$ref: "#/components/parameters/Graph"}]
    post:
      operationId: getBaseline
      tags: [changes]
      summary: Export a branch with a cursor
      description: >-
        Streams an export, then the line `{"baseline":{"snapshot_commit_id":...,"resume_cursor":...}}`.
        Install the entities, then poll from the cursor with the same filters. A stream without that last
        line is incomplete.
      x-mcp: false
      x-policy:
        action: export
        resource: {Graph: $request.path.graph_id}
        context: {branch: "$request.body#/branch"}
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/BaselineInput"}}}
      responses:
        "200":
          description: One entity a line, then the baseline.
          content: {application/x-ndjson: {schema: {type: string, format: binary}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

  /graphs/{graph_id}/blob:
    parameters:
      - $ref: "#/components/parameters/Graph"
      - name: entity
        in: query
        required: true
        description: Whether a node or an edge holds the Blob.
        schema: {$ref: "#/components/schemas/EntityKind"}
      - name: type
        in: query
        required: true
        description: The name of the entity's type.
        schema: {type: string}
      - name: id
        in: query
        required: true
        description: The entity's id. For a node with one key property, that property's value.
        schema: {type: string}
      - name: property
        in: query
        required: true
        description: The name of the Blob property.
        schema: {type: string}
    head:
      operationId: statBlob
      tags: [blobs]
      summary: Describe a Blob
      description: >-
        Describes a Blob property without reading it: `managed` bytes have a size and an ETag, and an
        `external` one has a URI. A null cell is 404. The bytes come from the route
        `GET /graphs/{graph_id}/blob`.
      x-mcp: {tool: blobs_stat, hide: [If-Match, If-None-Match]}
      x-policy: {resource: {Graph: $request.path.graph_id}, then: handler}
      parameters:
        - $ref: "#/components/parameters/ReadBranch"
        - $ref: "#/components/parameters/ReadSnapshot"
        - $ref: "#/components/parameters/IfMatch"
        - $ref: "#/components/parameters/IfNoneMatch"
      responses:
        "200":
          description: The Blob is managed.
          headers:
            Content-Length:
              description: The size in bytes.
              required: true
              schema: {type: integer, format: int64}
            ETag: {$ref: "#/components/headers/ETag"}
            Accept-Ranges: {$ref: "#/components/headers/AcceptRanges"}
            Lockstep-Snapshot-Id: {$ref: "#/components/headers/SnapshotID"}
          x-mcp:
            build:
              selector: &selector
                entity: $request.query.entity
                type: $request.query.type
                id: $request.query.id
                property: $request.query.property
              kind: managed
              size: $response.header.Content-Length
              etag: $response.header.ETag
              target: &resolvedTarget
                branch: $request.query.branch
                snapshot: $request.query.snapshot
                resolved_snapshot: $response.header.Lockstep-Snapshot-Id
        "302":
          description: The Blob is external.
          headers:
            Location: {$ref: "#/components/headers/Location"}
            Lockstep-Snapshot-Id: {$ref: "#/components/headers/SnapshotID"}
          x-mcp:
            build:
              selector: *selector
              kind: external
              uri: $response.header.Location
              target: *resolvedTarget
        "304": {$ref: "#/components/responses/BlobUnchanged"}
        "412": {$ref: "#/components/responses/Stale"}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}
    get:
      operationId: getBlob
      tags: [blobs]
      summary: Read a Blob
      description: Gives the bytes of a managed Blob, or redirects to an external one. A null cell is 404.
      x-mcp: false
      x-policy: {resource: {Graph: $request.path.graph_id}, then: handler}
      parameters:
        - $ref: "#/components/parameters/ReadBranch"
        - $ref: "#/components/parameters/ReadSnapshot"
        - $ref: "#/components/parameters/IfMatch"
        - $ref: "#/components/parameters/IfNoneMatch"
        - name: Range
          in: header
          description: One range of bytes. Anything else is ignored.
          schema: {type: string}
        - name: If-Range
          in: header
          description: Honour `Range` only if the Blob has this ETag.
          schema: {type: string}
      responses:
        "200":
          description: The bytes.
          headers:
            ETag: {$ref: "#/components/headers/ETag"}
            Accept-Ranges: {$ref: "#/components/headers/AcceptRanges"}
            Lockstep-Snapshot-Id: {$ref: "#/components/headers/SnapshotID"}
          content: {application/octet-stream: {schema: {type: string, format: binary}}}
        "206":
          description: The bytes in the range.
          headers:
            Content-Range:
              description: The range given, and the whole size.
              required: true
              schema: {type: string}
            ETag: {$ref: "#/components/headers/ETag"}
            Lockstep-Snapshot-Id: {$ref: "#/components/headers/SnapshotID"}
          content: {application/octet-stream: {schema: {type: string, format: binary}}}
        "302":
          description: The Blob is external.
          headers:
            Location: {$ref: "#/components/headers/Location"}
            Lockstep-Snapshot-Id: {$ref: "#/components/headers/SnapshotID"}
        "304": {$ref: "#/components/responses/BlobUnchanged"}
        "412": {$ref: "#/components/responses/Stale"}
        "416":
          description: The range starts past the end.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}
    put:
      operationId: putBlob
      tags: [blobs]
      summary: Write a Blob
      description: Stores the request body in a Blob property of an existing entity, as one commit.
      x-max-body-bytes: 33554432
      x-mcp: false
      x-policy:
        action: change
        resource: {Graph: $request.path.graph_id}
        context: {branch: $request.query.branch}
      parameters:
        - $ref: "#/components/parameters/Branch"
        - $ref: "#/components/parameters/IfMatch"
        - $ref: "#/components/parameters/NoGraphCommit"
      requestBody:
        description: The bytes. An empty body is an empty Blob, which is not null.
        required: true
        content: {application/octet-stream: {schema: {type: string, format: binary}}}
      responses:
        "200":
          description: The Blob is stored.
          content: {application/json: {schema: {$ref: "#/components/schemas/BlobWrite"}}}
        "412": {$ref: "#/components/responses/Stale"}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}
    delete:
      operationId: clearBlob
      tags: [blobs]
      summary: Clear a Blob
      description: Sets a nullable Blob property to null, as one commit. If it is null already, `commit` is null.
      x-mcp: {tool: blobs_clear, arguments: {If-Match: if_match}, hide: [Lockstep-If-Graph-Commit]}
      x-policy:
        action: change
        resource: {Graph: $request.path.graph_id}
        context: {branch: $request.query.branch}
      parameters:
        - $ref: "#/components/parameters/Branch"
        - $ref: "#/components/parameters/IfMatch"
        - $ref: "#/components/parameters/NoGraphCommit"
      responses:
        "200":
          description: The cell is null.
          content: {application/json: {schema: {$ref: "#/components/schemas/BlobWrite"}}}
        "412": {$ref: "#/components/responses/Stale"}
        4XX: {$ref: "#/components/responses/Refused"}
        5XX: {$ref: "#/components/responses/Failed"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}

  parameters:
    Graph:
      name: graph_id
      in: path
      required: true
      description: The id of the graph.
      schema: {type: string}
    QueryName:
      name: query_name
      in: path
      required: true
      description: &queryName >-
        Without `query`, the stored query to run. With it, the declaration to run, needed only if the
        source has several.
      schema: {type: string, minLength: 1}
    CommitID:
      name: commit_id
      in: path
      required: true
      description: A `graph_commit_id`.
      schema: {type: string}
    Branch:
      name: branch
      in: query
      description: The branch.
      schema: {type: string, minLength: 1, default: main}
    ReadBranch:
      name: branch
      in: query
      description: &readBranch The branch whose head is read; `main` if neither this nor `snapshot` is given.
      schema: {type: string, minLength: 1}
    ReadSnapshot:
      name: snapshot
      in: query
      description: &readSnapshot The id of a commit to read, in place of `branch`.
      schema: {type: string, minLength: 1}
    Source:
      name: source
      in: query
      required: true
      description: The branch that has the changes.
      schema: {type: string, minLength: 1}
    Target:
      name: target
      in: query
      description: The branch that they would be merged into.
      schema: {type: string, minLength: 1, default: main}
    Kinds:
      name: kind
      in: query
      description: Keep only changes to these kinds of entity.
      schema: {type: array, items: {$ref: "#/components/schemas/EntityKind"}}
    Types:
      name: type
      in: query
      description: Keep only changes to the node and edge types of these names.
      schema: {type: array, items: {type: string}}
    Ops:
      name: op
      in: query
      description: Keep only these sorts of change.
      schema: {type: array, items: {$ref: "#/components/schemas/Op"}}
    PageToken:
      name: page_token
      in: query
      description: The `next_page_token` of the page before.
      schema: {type: string, minLength: 1}
    Limit:
      name: limit
      in: query
      description: The most changes in a page.
      schema: {type: integer, minimum: 1, maximum: 8192, default: 1000}
    IfGraphCommit:
      name: Lockstep-If-Graph-Commit
      in: header
      required: true
      description: >-
        Write only if the branch's head is this commit, the `graph_commit_id` of an earlier read.
        Otherwise the answer is 412 and nothing is written.
      schema: {type: string, pattern: "^[0-7][0-9A-HJKMNP-TV-Za-hjkmnp-tv-z]{25}$"}
    NoGraphCommit:
      name: Lockstep-If-Graph-Commit
      in: header
      description: >-
        Always refused, so that a condition is never ignored. Only the routes that end in
        `/if-graph-commit` take one.
      schema: {type: string}
    IfMatch:
      name: If-Match
      in: header
      description: >-
        Go ahead only if the Blob has one of these comma-separated ETags, each with its double quotes, or
        for `*` if it is not null. Otherwise the answer is 412.
      schema: {type: string}
    IfNoneMatch:
      name: If-None-Match
      in: header
      description: Answer 304 if the Blob has one of these ETags.
      schema: {type: string}

  headers:
    ETag:
      description: The SHA-256 of the bytes, in hexadecimal and in double quotes.
      required: true
      schema: {type: string}
    AcceptRanges:
      description: Always `bytes`.
      required: true
      schema: {type: string}
    SnapshotID:
      description: The commit that was read.
      required: true
      schema: {type: string}
    Location:
      description: The URI of an external Blob.
      required: true
      schema: {type: string}

  responses:
    Refused:
      description: >-
        The request is invalid (400), has no valid credential (401), is denied (403), names something
        unknown or hidden (404), asserts another actor (412), has a body too large (413) or of another
        type (415), or too many are waiting (429). Nothing was written.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Failed:
      description: The server failed (500), or it or the graph is not available (503).
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Conflict:
      description: The request conflicts with the state of the graph. Nothing was written.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Stale:
      description: A condition does not hold. Nothing was written.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    SourceMissing:
      description: The CSV file cannot be read.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    BlobUnchanged:
      description: The Blob has an ETag that `If-None-Match` lists.
      headers:
        ETag: {$ref: "#/components/headers/ETag"}
        Lockstep-Snapshot-Id: {$ref: "#/components/headers/SnapshotID"}

  schemas:
    QueryInput:
      type: object
      additionalProperties: false
      required: [query]
      properties:
        query: {type: string, description: "GQ source: `query` declarations, or one statement."}
        name: {type: string, minLength: 1, description: *queryName}
        params: {$ref: "#/components/schemas/Params"}
        branch: {type: string, minLength: 1, description: *readBranch}
        snapshot: {type: string, minLength: 1, description: *readSnapshot}
    MutateInput:
      type: object
      additionalProperties: false
      required: [query]
      properties:
        query: {type: string, description: "GQ source: `query` declarations, or one statement."}
        name: {type: string, minLength: 1, description: *queryName}
        params: {$ref: "#/components/schemas/Params"}
        branch: {type: string, minLength: 1, description: The branch to write to; `main` if not given.}
    InvokeInput:
      type: object
      additionalProperties: false
      properties:
        params: {$ref: "#/components/schemas/Params"}
        branch: {type: string, minLength: 1, description: The branch; `main` if not given.}
        snapshot: {type: string, minLength: 1, description: *readSnapshot}
        expect_mutation:
          type: boolean
          description: If true a stored read is refused, and if false a stored mutation.
    Params:
      type: object
      additionalProperties: true
      description: >-
        The values of the query's parameters, keyed without the `$`. Dates are `2031-05-09`, times are
        RFC 3339, and lists and vectors are arrays.
    LoadInput:
      type: object
      additionalProperties: false
      required: [mode, data]
      properties:
        mode: {$ref: "#/components/schemas/LoadMode"}
        data:
          type: string
          description: >-
            One JSON object a line, in any order. A node is `{"type":"Person","data":{"name":"a"}}` and an
            edge is `{"edge":"Knows","from":"a","to":"b","data":{}}`, where `from` and `to` are node ids.
        branch: {type: string, minLength: 1, default: main, description: The branch to load into.}
        from:
          type: string
          minLength: 1
          description: The branch to create `branch` from if it is missing. Ignored when it exists.
    LoadMode:
      type: string
      enum: [append, merge, upsert, overwrite]
      description: >-
        `append` inserts, and refuses an id that exists. `merge` inserts, or replaces the entity of that
        id whole. `upsert` is `merge` in which a property that is left out keeps its value. `overwrite`
        replaces all entities of each type that the data has.
    ExportInput:
      type: object
      additionalProperties: false
      properties:
        branch: {type: string, minLength: 1, default: main}
        type_names: {type: array, items: {type: string}, description: Export only these types.}
    BaselineInput:
      type: object
      additionalProperties: false
      properties:
        branch: {type: string, minLength: 1, default: main}
        kind: {type: array, items: {$ref: "#/components/schemas/EntityKind"}}
        type: {type: array, items: {type: string}}
        op:
          type: array
          items: {$ref: "#/components/schemas/Op"}
          description: Binds the cursor alone; the export ignores it.
    BranchInput:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name:
          type: string
          description: The new name, of 1 to 200 bytes, without control characters or space at either end.
        from:
          type: string
          minLength: 1
          description: The branch to start from; `main` if neither this nor `from_commit` is given.
        from_commit:
          type: string
          minLength: 1
          description: The id of a published commit to start from, in place of `from`.
    MergeInput:
      type: object
      additionalProperties: false
      required: [source]
      properties:
        source: {type: string, minLength: 1, description: The branch that has the changes.}
        target: {type: string, minLength: 1, default: main, description: The branch to merge them into.}
        dry_run: {type: boolean, description: Give the outcome or the conflicts and write nothing.}
        as_commit: {type: boolean, description: Hold the merge as a proposal. Excludes `dry_run`.}
    Listing:
      type: string
      enum: [history, unpublished, unattached]
      default: history
      description: >-
        `history` follows first parents from the head. `unpublished` has the proposals written
        `as commit`, and `unattached` the snapshots written `as unattached branch`.

    Health:
      type: object
      required: [status, version]
      properties:
        status: {type: string, description: Always `ok`.}
        version: {type: string}
    GraphStates:
      type: object
      required: [graphs]
      properties:
        graphs: {type: array, items: {$ref: "#/components/schemas/GraphState"}}
    GraphState:
      type: object
      required: [graph_id, display_name, state]
      properties:
        graph_id: {type: string}
        display_name: {type: string}
        state: {$ref: "#/components/schemas/Readiness"}
    Readiness:
      type: string
      enum: [ready, blocked]
      description: A blocked graph could not be opened, and answers 503.
    GraphNames:
      type: object
      required: [graphs]
      properties:
        graphs: {type: array, items: {$ref: "#/components/schemas/GraphName"}}
    GraphName:
      type: object
      required: [graph_id, display_name]
      properties:
        graph_id: {type: string}
        display_name: {type: string}
    SchemaSource:
      type: object
      required: [schema_source]
      properties:
        schema_source: {type: string}
    Access:
      type: object
      required: [actor_id, graph_id, graph_wide, actions]
      properties:
        actor_id: {type: [string, "null"], description: Null on a server without credentials.}
        client_id: {type: string, description: The OAuth client of an OIDC token. The client chose this text.}
        graph_id: {type: string}
        graph_wide:
          type: array
          items: {$ref: "#/components/schemas/Action"}
          description: The actions allowed when no branch is named.
        branch: {type: string}
        target_branch: {type: string}
        actions:
          type: array
          items: {$ref: "#/components/schemas/Action"}
          description: The actions allowed on `branch`; empty without it.
    Action:
      type: string
      enum: [read, export, change, branch_create, branch_merge, branch_delete, commit_publish, commit_drop, invoke_query]
    Snapshot:
      type: object
      required: [graph_branch, graph_commit_id, graph_manifest_version, datasets]
      properties:
        graph_branch: {type: string}
        graph_commit_id: {type: string}
        graph_manifest_version: {type: integer, format: int64}
        datasets: {type: array, items: {$ref: "#/components/schemas/Dataset"}}
    Dataset:
      type: object
      required: [entity_kind, type_name, entity_count]
      properties:
        entity_kind: {$ref: "#/components/schemas/EntityKind"}
        type_name: {type: string}
        entity_count: {type: integer, format: int64}
    EntityKind:
      type: string
      enum: [node, edge]
    Catalog:
      type: object
      required: [queries]
      properties:
        queries: {type: array, items: {$ref: "#/components/schemas/StoredQuery"}}
        unavailable:
          type: array
          description: The stored queries that do not compile.
          items: {$ref: "#/components/schemas/UnavailableQuery"}
    UnavailableQuery:
      type: object
      required: [name, error]
      properties:
        name: {type: string}
        error: {type: string}
    StoredQuery:
      type: object
      required: [name, mutation, params]
      properties:
        name: {type: string}
        mutation: {type: boolean}
        description: {type: string}
        instruction: {type: string, description: When and how to use it.}
        params: {type: array, items: {$ref: "#/components/schemas/QueryParam"}}
    QueryParam:
      type: object
      required: [name, kind, nullable]
      properties:
        name: {type: string}
        kind: {$ref: "#/components/schemas/ParamKind"}
        nullable: {type: boolean, description: Whether it may be left out.}
        item_kind: {$ref: "#/components/schemas/ParamKind"}
        vector_dim: {type: integer}
    ParamKind:
      type: string
      enum: [string, bool, int, bigint, float, date, datetime, blob, vector, list]

    Read:
      type: object
      required: [query_name, target, columns, rows, row_count]
      properties:
        query_name: {type: string}
        target: {$ref: "#/components/schemas/ReadTarget"}
        graph_commit_id: &readCommit {type: string, description: The commit that was read. Absent for a branch statement.}
        columns: {type: array, items: {type: string}}
        rows: &rows
          type: array
          description: Each row is keyed by column.
          items: {$ref: "#/components/schemas/Record"}
        row_count: {type: integer}
        page: {$ref: "#/components/schemas/ReadPage"}
    Record:
      type: object
      additionalProperties: true
      x-go-type: jsontext.Value
      x-go-type-import: {path: github.com/go-json-experiment/json/jsontext}
    ReadTarget:
      type: object
      properties:
        branch: {type: string}
        snapshot: {type: string}
    ReadPage:
      type: object
      properties:
        next_page_token: {type: string, description: Continues `branch diff` through `after page`.}
    Change:
      type: object
      required: [branch, query_name, affected_nodes, affected_edges, commit]
      properties:
        branch: {type: string}
        query_name: {type: string}
        affected_nodes: {type: integer}
        affected_edges: {type: integer}
        commit: &newCommit
          description: Null when no commit was written.
          anyOf: [{$ref: "#/components/schemas/Commit"}, {type: "null"}]
        actor_id: {type: string}
        outcome: {$ref: "#/components/schemas/Outcome"}
    Outcome:
      type: object
      description: What a branch or commit statement did.
      required: [kind]
      properties:
        kind: {$ref: "#/components/schemas/OutcomeKind"}
        merge: {$ref: "#/components/schemas/MergeOutcome"}
    OutcomeKind:
      type: string
      enum: [created, deleted, merged, published, dropped]
    Invoked:
      # One object in place of a oneOf, so that its Go type and the tools' output schemas are typed.
      type: object
      description: A read has `rows`, and a mutation has `commit`.
      required: [query_name]
      properties:
        query_name: {type: string}
        target: {$ref: "#/components/schemas/ReadTarget"}
        graph_commit_id: *readCommit
        columns: {type: array, items: {type: string}}
        rows: *rows
        row_count: {type: integer}
        branch: {type: string}
        affected_nodes: {type: integer}
        affected_edges: {type: integer}
        commit: *newCommit
        actor_id: {type: string}
      if: {required: [rows]}
      then: {$ref: "#/components/schemas/Read"}
      else: {$ref: "#/components/schemas/Change"}
    Loaded:
      type: object
      required: [branch, branch_created, mode, nodes, edges, total_entities, commit]
      properties:
        branch: {type: string}
        base_branch: {type: string, description: The branch that `branch` was created from.}
        branch_created: {type: boolean}
        mode: {$ref: "#/components/schemas/LoadMode"}
        nodes: {type: array, items: {$ref: "#/components/schemas/LoadedType"}}
        edges: {type: array, items: {$ref: "#/components/schemas/LoadedType"}}
        total_entities: {type: integer}
        commit: *newCommit
        actor_id: {type: string}
    LoadedType:
      type: object
      required: [name, entities_loaded]
      properties:
        name: {type: string}
        entities_loaded: {type: integer}

    Branches:
      type: object
      required: [branches]
      properties:
        branches: {type: array, items: {type: string}}
        details: {type: array, items: {$ref: "#/components/schemas/BranchDetail"}}
    BranchDetail:
      type: object
      required: [name, head, created_at]
      properties:
        name: {type: string}
        head: {$ref: "#/components/schemas/Commit"}
        from: {type: string, x-go-type-skip-optional-pointer: true}
        from_commit_id: {type: string, x-go-type-skip-optional-pointer: true}
        created_at: {type: integer, format: int64, description: Unix microseconds.}
    BranchCreated:
      type: object
      required: [name, from, from_commit_id]
      properties:
        name: {type: string}
        from: {type: string}
        from_commit_id: {type: string}
        actor_id: {type: string}
    BranchDeleted:
      type: object
      required: [name]
      properties:
        name: {type: string}
        actor_id: {type: string}
    Merged:
      type: object
      required: [source, target, outcome, commit]
      properties:
        source: {type: string}
        target: {type: string}
        outcome: {$ref: "#/components/schemas/MergeOutcome"}
        commit: *newCommit
        actor_id: {type: string}
    MergeOutcome:
      type: string
      enum: [already_up_to_date, fast_forward, merged]
    MergeBase:
      type: object
      required: [source, target, source_commit_id, target_commit_id, merge_base]
      properties:
        source: {type: string}
        target: {type: string}
        source_commit_id: {type: string}
        target_commit_id: {type: string}
        merge_base: {$ref: "#/components/schemas/Commit"}

    Commit:
      type: object
      required: [graph_commit_id, graph_manifest_version, graph_branch, created_at, kind]
      properties:
        graph_commit_id: {type: string, x-go-name: ID}
        graph_manifest_version:
          type: integer
          format: int64
          description: Counts the graph's commits from 1.
          x-go-name: Version
        graph_branch: {type: string, description: The branch that it was written on or is held for., x-go-name: Branch}
        parent_commit_id: {type: string, x-go-name: Parent, x-go-type-skip-optional-pointer: true}
        merged_parent_commit_id: {type: string, x-go-name: MergedParent, x-go-type-skip-optional-pointer: true}
        actor_id: {type: string, x-go-name: Actor, x-go-type-skip-optional-pointer: true}
        created_at: {type: integer, format: int64, description: Unix microseconds.}
        kind: {$ref: "#/components/schemas/CommitKind"}
        root_commit_id:
          type: string
          description: The first commit of an unattached chain.
          x-go-name: Root
          x-go-type-skip-optional-pointer: true
        stale:
          type: boolean
          description: True for a proposal whose branch has moved. It can be read but not published.
          x-go-type-skip-optional-pointer: true
    CommitKind:
      type: string
      enum: [published, unpublished, unattached]
    Commits:
      type: object
      required: [commits, head_commit_id]
      properties:
        commits: {type: array, items: {$ref: "#/components/schemas/Commit"}}
        head_commit_id: {type: string}
        next_page_token: {$ref: "#/components/schemas/NextPageToken"}
    NextPageToken:
      type: string
      description: Absent on the last page.
      x-go-type-skip-optional-pointer: true
    Diff:
      type: object
      required: [from_commit_id, to_commit_id, changes]
      properties:
        from_commit_id: {type: string}
        to_commit_id: {type: string}
        changes: {type: array, items: {$ref: "#/components/schemas/Delta"}}
        next_page_token: {$ref: "#/components/schemas/NextPageToken"}
    CommitChanges:
      type: object
      required: [cause, changes]
      properties:
        cause: {$ref: "#/components/schemas/Cause"}
        changes: {type: array, items: {$ref: "#/components/schemas/Delta"}}
        next_page_token: {$ref: "#/components/schemas/NextPageToken"}
    Feed:
      type: object
      required: [blocks]
      properties:
        blocks: {type: array, items: {$ref: "#/components/schemas/Block"}}
        next_page_token: {$ref: "#/components/schemas/NextPageToken"}
        cursor:
          type: string
          description: Where the next poll resumes. Only on the last page.
          x-go-type-skip-optional-pointer: true
        caught_up: {type: boolean, description: False when more commits are waiting. Only on the last page.}
    Block:
      type: object
      description: The changes of one commit. A block may continue on the next page.
      required: [cause, changes]
      properties:
        cause: {$ref: "#/components/schemas/Cause"}
        changes: {type: array, items: {$ref: "#/components/schemas/Delta"}}
    Cause:
      type: object
      required: [graph_commit_id, parent_commit_id, authored_branch, authored_at]
      properties:
        graph_commit_id: {type: string}
        parent_commit_id: {type: string}
        merged_parent_commit_id: {type: string, x-go-type-skip-optional-pointer: true}
        authored_branch: {type: string}
        authored_at: {type: integer, format: int64, description: Unix microseconds.}
        actor_id: {type: string, x-go-type-skip-optional-pointer: true}
    Delta:
      type: object
      required: [kind, type, id, op]
      properties:
        kind: {$ref: "#/components/schemas/EntityKind"}
        type: {$ref: "#/components/schemas/TypeRef"}
        id: {type: string}
        op: {$ref: "#/components/schemas/Op"}
        before: {$ref: "#/components/schemas/Image"}
        after: {$ref: "#/components/schemas/Image"}
    TypeRef:
      type: object
      required: [id, name]
      properties:
        id: {type: string, description: "Kind and name, such as `node:Person`."}
        name: {type: string}
    Op:
      type: string
      enum: [insert, update, delete]
    Image:
      type: object
      description: An entity on one side of a change. A Blob shows as `{size, etag}` or `{uri}`.
      required: [properties]
      properties:
        properties: {$ref: "#/components/schemas/Record"}
        endpoints: {$ref: "#/components/schemas/Endpoints"}
        left_out: {type: array, items: {$ref: "#/components/schemas/LeftOut"}, x-go-type-skip-optional-pointer: true}
    LeftOut:
      type: object
      description: >-
        A value too large for a page. To read it, run `query` at `snapshot`. `@id`, `@src` and `@dst`
        stand for the id and the endpoints, which are then empty.
      required: [property, bytes, snapshot, query]
      properties:
        property: {type: string}
        bytes: {type: integer}
        snapshot: {type: string}
        query: {type: string}
    Endpoints:
      type: object
      required: [from, to]
      properties:
        from: {type: string}
        to: {type: string}

    BlobWrite:
      type: object
      required: [selector, branch, kind, commit]
      properties:
        selector: {$ref: "#/components/schemas/Selector"}
        branch: {type: string}
        kind: {$ref: "#/components/schemas/CellKind"}
        size: {type: integer, format: int64}
        etag: {type: string}
        commit: *newCommit
        actor_id: {type: string}
    CellKind:
      type: string
      enum: [managed, "null"]
    Selector:
      type: object
      required: [entity, type, id, property]
      properties:
        entity: {$ref: "#/components/schemas/EntityKind"}
        type: {type: string}
        id: {type: string}
        property: {type: string}

    Error:
      type: object
      required: [error, code, disposition]
      properties:
        error: {type: string, description: "What went wrong, for people."}
        code: {type: string, description: "The kind of refusal, such as `bad_request` or `conflict`."}
        disposition: {$ref: "#/components/schemas/Disposition"}
        diagnostic: {$ref: "#/components/schemas/Diagnostic"}
        key_conflict: {$ref: "#/components/schemas/KeyConflict"}
        merge_conflicts: {type: array, items: {$ref: "#/components/schemas/MergeConflict"}}
        merge_conflicts_left_out: {type: integer, description: How many more conflicts there are.}
        change_diff_refusal: {$ref: "#/components/schemas/ChangeDiffRefusal"}
        precondition_failure: {$ref: "#/components/schemas/PreconditionFailure"}
        blob_precondition_failure: {$ref: "#/components/schemas/BlobPreconditionFailure"}
        resource_limit: {$ref: "#/components/schemas/ResourceLimit"}
    Disposition:
      type: object
      required: [action, effects]
      properties:
        action:
          type: string
          enum: [fix, refresh, retry, reconcile]
          description: Change the request; read again, then decide; send it again later; or find out whether it landed.
        effects: {type: string, enum: [none, unknown]}
    Diagnostic:
      type: object
      description: A place in GQ source or load data.
      required: [line, column, message]
      properties:
        line: {type: integer}
        column: {type: integer}
        message: {type: string}
    KeyConflict:
      type: object
      required: [entity_kind, type_name, entity_id]
      properties:
        entity_kind: {$ref: "#/components/schemas/EntityKind"}
        type_name: {type: string}
        entity_id: {type: string}
    MergeConflict:
      type: object
      required: [kind, entity_kind, type_name, entity_id, message]
      properties:
        kind: {$ref: "#/components/schemas/ConflictKind"}
        entity_kind: {$ref: "#/components/schemas/EntityKind"}
        type_name: {type: string}
        entity_id: {type: string}
        message: {type: string}
    ConflictKind:
      type: string
      enum:
        - divergent_insert
        - divergent_update
        - delete_vs_update
        - orphan_edge
        - unique_violation
        - cardinality_violation
        - value_constraint_violation
    ChangeDiffRefusal:
      type: object
      required: [reason]
      properties:
        reason: {type: string, description: Always `parentless_commit`.}
    PreconditionFailure:
      type: object
      required: [expected]
      properties:
        expected: {type: string}
        actual:
          type: string
          description: The branch's head. Absent if the branch is gone.
          x-go-type-skip-optional-pointer: true
    BlobPreconditionFailure:
      type: object
      properties:
        current_etag: {type: string, x-go-type-skip-optional-pointer: true}
    ResourceLimit:
      type: object
      required: [resource, limit, actual]
      properties:
        resource: {type: string}
        limit: {type: integer, format: int64}
        actual: {type: integer, format: int64}
