openapi: 3.1.0
info:
  title: catalog
  version: 1.0.0
  description: A data catalog that records which datasets, models and dashboards feed which.

x-mcp:
  instructions: >-
    Find an entity with search, then walk from its urn with get_lineage. The
    third segment of a urn is the entity's type. Siblings describe one table on
    several platforms and have different lineage, so choose the platform before
    you walk.
  groups:
    mutation: {enabled: false}
    user: {enabled: false}
    data_quality: {enabled: false}

tags:
  - {name: core, description: What a lineage walk needs. The in-process kit is this group.}
  - {name: detail, description: The other reads.}
  - {name: mutation, description: Changes to tags.}
  - {name: user, description: The caller.}
  - {name: data_quality, description: Assertions on datasets.}

paths:
  /search:
    get:
      operationId: search
      tags: [core]
      summary: Search entities by name and description
      description: Finds datasets, columns, models and dashboards. Those whose name has every term come first.
      parameters:
        - name: query
          in: query
          description: Terms that must each occur in the name or description, in any case. `*` matches everything.
          schema: {type: string, default: "*"}
        - name: filter
          in: query
          description: "`platform = x` or `entity_type = x`, joined by `AND`."
          schema: {type: string}
        - name: num_results
          in: query
          description: The most entities to return.
          schema: {type: integer, minimum: 0, maximum: 50, default: 10}
        - $ref: "#/components/parameters/Offset"
      x-mcp: {paging: [num_results, offset]}
      responses:
        "200":
          description: One page of matches.
          x-mcp: {omit: [searchResults.entity.type]}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SearchPage"}
        default: {$ref: "#/components/responses/Refusal"}

  /entities:
    get:
      operationId: get_entities
      tags: [detail]
      summary: Get entities with their tags, siblings and fields
      description: Gives each entity with its tags, siblings and fields, in the order asked. An unknown urn yields only `urn` and `error`.
      parameters:
        - name: urns
          in: query
          required: true
          description: The entities to get.
          schema: {type: array, items: {type: string}, minItems: 1}
      responses:
        "200":
          description: One element for each urn.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EntityList"}
        default: {$ref: "#/components/responses/Refusal"}

  /schema-fields:
    get:
      operationId: list_schema_fields
      tags: [core]
      summary: List the columns of a dataset
      parameters:
        - $ref: "#/components/parameters/Urn"
        - name: keywords
          in: query
          description: Columns whose name has one of these come first. None is removed.
          schema: {type: array, items: {type: string}}
        - name: limit
          in: query
          description: The most columns to return.
          schema: {type: integer, minimum: 0, default: 100}
        - $ref: "#/components/parameters/Offset"
      x-mcp: {paging: [limit, offset]}
      responses:
        "200":
          description: One page of columns.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/FieldPage"}
        default: {$ref: "#/components/responses/Refusal"}

  /lineage:
    get:
      operationId: get_lineage
      tags: [core]
      summary: Walk upstream or downstream from an entity or one of its columns
      description: >-
        Lists what feeds an entity or one of its columns, or what it feeds. The
        walk starts from exactly the urn given, never from its siblings. Results
        leave out the start, and sort by degree, then urn.
      parameters:
        - $ref: "#/components/parameters/Urn"
        - name: column
          in: query
          description: Follow only the edges of this column.
          schema: {type: string}
        - name: upstream
          in: query
          description: True for what feeds the entity, false for what it feeds.
          schema: {type: boolean, default: true}
        - name: max_hops
          in: query
          description: The greatest degree to reach.
          schema: {type: integer, minimum: 1, default: 1}
        - name: max_results
          in: query
          description: The most entities to return.
          schema: {type: integer, minimum: 0, default: 30}
        - $ref: "#/components/parameters/Offset"
      x-mcp: {paging: [max_results, offset]}
      responses:
        "200":
          description: One page of the walk, under the name of its direction.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Lineage"}
        default: {$ref: "#/components/responses/Refusal"}

  /lineage/paths:
    get:
      operationId: get_lineage_paths_between
      tags: [detail]
      summary: List every path between two entities or two columns
      description: Lists every path from one entity or column to another, shortest first. When no path exists the answer is a 404.
      parameters:
        - {name: source_urn, in: query, required: true, description: Where each path starts., schema: {type: string}}
        - {name: target_urn, in: query, required: true, description: Where each path ends., schema: {type: string}}
        - {name: source_column, in: query, description: Give both columns or neither., schema: {type: string}}
        - {name: target_column, in: query, description: Give both columns or neither., schema: {type: string}}
        - name: direction
          in: query
          description: Left out, downstream is tried and then upstream.
          schema: {$ref: "#/components/schemas/Direction"}
      responses:
        "200":
          description: The paths.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/PathList"}
        default: {$ref: "#/components/responses/Refusal"}

  /queries:
    get:
      operationId: get_dataset_queries
      tags: [detail]
      summary: List the SQL queries that read a dataset or one of its columns
      parameters:
        - $ref: "#/components/parameters/Urn"
        - {name: column, in: query, description: Keep the queries that read this column., schema: {type: string}}
        - name: source
          in: query
          description: Keep the queries recorded in this way.
          schema: {$ref: "#/components/schemas/QuerySource"}
        - {name: start, in: query, description: How many queries to skip., schema: {type: integer, minimum: 0, default: 0}}
        - {name: count, in: query, description: The most queries to return., schema: {type: integer, minimum: 0, default: 10}}
      x-mcp: {paging: [count, start]}
      responses:
        "200":
          description: One page of queries.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/QueryPage"}
        default: {$ref: "#/components/responses/Refusal"}

  /tags/add:
    post:
      operationId: add_tags
      tags: [mutation]
      summary: Add tags to entities
      description: Gives every entity every tag. If one urn is unknown, nothing changes.
      x-mcp: {idempotent: true, destructive: false}
      requestBody: {$ref: "#/components/requestBodies/Tagging"}
      responses:
        "200":
          description: The entities have the tags.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Outcome"}
        default: {$ref: "#/components/responses/Refusal"}

  /tags/remove:
    post:
      operationId: remove_tags
      tags: [mutation]
      summary: Remove tags from entities
      description: Takes every tag from every entity. If one urn is unknown, nothing changes.
      x-mcp: {idempotent: true, destructive: true}
      requestBody: {$ref: "#/components/requestBodies/Tagging"}
      responses:
        "200":
          description: The entities do not have the tags.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Outcome"}
        default: {$ref: "#/components/responses/Refusal"}

  /me:
    get:
      operationId: get_me
      tags: [user]
      summary: Get the authenticated caller
      responses:
        "200":
          description: The caller.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Me"}
        default: {$ref: "#/components/responses/Refusal"}

  /assertions:
    get:
      operationId: get_dataset_assertions
      tags: [data_quality]
      summary: List the data quality assertions on a dataset
      parameters:
        - $ref: "#/components/parameters/Urn"
      responses:
        "200":
          description: The assertions.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AssertionList"}
        default: {$ref: "#/components/responses/Refusal"}

components:
  parameters:
    Urn:
      name: urn
      in: query
      required: true
      description: The entity, as search names it.
      schema: {type: string}
    Offset:
      name: offset
      in: query
      description: How many results to skip.
      schema: {type: integer, minimum: 0, default: 0}

  requestBodies:
    Tagging:
      required: true
      content:
        application/json:
          schema: {$ref: "#/components/schemas/TagChange"}

  responses:
    Refusal:
      description: A refusal. An unknown urn or column is a 404.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Problem"}

  schemas:
    Entity:
      type: object
      required: [urn, type, name, platform]
      properties:
        urn: {type: string}
        type: {type: string, description: The third segment of the urn.}
        name: {type: string}
        platform: {type: string}
        description: {type: string}

    SearchPage:
      type: object
      required: [start, count, total, searchResults]
      properties:
        start: {type: integer}
        count: {type: integer, description: How many entities this page has.}
        total: {type: integer}
        searchResults: {type: array, items: {$ref: "#/components/schemas/SearchResult"}}
    SearchResult:
      type: object
      required: [entity]
      properties:
        entity: {$ref: "#/components/schemas/Entity"}

    EntityList:
      type: object
      required: [entities]
      properties:
        entities: {type: array, items: {$ref: "#/components/schemas/EntityDetail"}}
    EntityDetail:
      type: object
      required: [urn]
      properties:
        urn: {type: string}
        error: {type: string, description: Present only when the urn is unknown.}
        type: {type: string}
        name: {type: string}
        platform: {type: string}
        description: {type: string}
        tags: {type: array, items: {type: string}}
        siblings: {type: array, items: {type: string}, description: The same table on other platforms.}
        fields: {type: array, items: {$ref: "#/components/schemas/Field"}}

    Field:
      type: object
      required: [fieldPath, tags]
      properties:
        fieldPath: {type: string}
        tags: {type: array, items: {type: string}}
    FieldPage:
      type: object
      required: [urn, fields, totalFields, returned, remainingCount, offset]
      properties:
        urn: {type: string}
        fields: {type: array, items: {$ref: "#/components/schemas/Field"}}
        totalFields: {type: integer}
        returned: {type: integer}
        remainingCount: {type: integer, description: How many columns follow this page.}
        matchingCount: {type: integer, description: "How many columns match, when keywords are given."}
        offset: {type: integer}

    Lineage:
      type: object
      properties:
        upstreams: {$ref: "#/components/schemas/LineagePage"}
        downstreams: {$ref: "#/components/schemas/LineagePage"}
    LineagePage:
      type: object
      required: [total, offset, returned, hasMore, searchResults]
      properties:
        total: {type: integer}
        offset: {type: integer}
        returned: {type: integer}
        hasMore: {type: boolean}
        searchResults: {type: array, items: {$ref: "#/components/schemas/LineageResult"}}
    LineageResult:
      type: object
      required: [entity, degree]
      properties:
        entity: {$ref: "#/components/schemas/Entity"}
        degree: {type: integer, description: The fewest hops from the start.}
        lineageColumns: {type: array, items: {type: string}, description: The columns that a column walk reached here.}

    Direction:
      type: string
      enum: [upstream, downstream]
    PathList:
      type: object
      required: [source, target, direction, pathCount, paths]
      properties:
        source: {type: string, description: The urn of the entity or column where each path starts.}
        target: {type: string, description: The urn of the entity or column where each path ends.}
        direction: {$ref: "#/components/schemas/Direction"}
        pathCount: {type: integer}
        paths: {type: array, items: {$ref: "#/components/schemas/Path"}}
    Path:
      type: object
      required: [path]
      properties:
        path: {type: array, items: {$ref: "#/components/schemas/Step"}}
    Step:
      type: object
      required: [urn]
      properties:
        urn: {type: string}

    QuerySource:
      type: string
      enum: [MANUAL, SYSTEM]
    Query:
      type: object
      required: [urn, source, statement, subjects]
      properties:
        urn: {type: string}
        source: {$ref: "#/components/schemas/QuerySource"}
        statement: {type: string}
        subjects: {type: array, items: {type: string}, description: The urns of the datasets and columns read.}
    QueryPage:
      type: object
      required: [start, count, total, queries]
      properties:
        start: {type: integer}
        count: {type: integer, description: How many queries this page has.}
        total: {type: integer}
        queries: {type: array, items: {$ref: "#/components/schemas/Query"}}

    TagChange:
      type: object
      required: [tag_urns, entity_urns]
      additionalProperties: false
      properties:
        tag_urns:
          type: array
          description: Tags, each `urn:li:tag:<name>`.
          minItems: 1
          items: {type: string, pattern: "^urn:li:tag:.+$"}
        entity_urns:
          type: array
          description: Entities or columns.
          minItems: 1
          items: {type: string}
    Outcome:
      type: object
      required: [success, message]
      properties:
        success: {type: boolean}
        message: {type: string}

    Me:
      type: object
      required: [actor_id]
      properties:
        actor_id: {type: string}

    Assertion:
      type: object
      required: [column, type, status]
      properties:
        column: {type: string}
        type: {type: string}
        status: {type: string}
    AssertionList:
      type: object
      required: [total, assertions]
      properties:
        total: {type: integer}
        assertions: {type: array, items: {$ref: "#/components/schemas/Assertion"}}

    Problem:
      type: object
      required: [error, code, disposition]
      properties:
        error: {type: string, description: For people.}
        code: {type: string}
        disposition:
          type: object
          required: [action, effects]
          properties:
            action: {type: string, description: "`fix`, `refresh`, `retry` or `reconcile`."}
            effects: {type: string, description: "`none` or `unknown`."}
