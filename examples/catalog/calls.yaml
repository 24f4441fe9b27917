# lockstep agree calls.yaml --spec openapi.yaml --url http://127.0.0.1:8080
calls:
  - name: search workforce_features
    tool: search
    arguments: {query: workforce_features}
    # Whole results would differ, since MCP omits each entity's type.
    compare: [total, searchResults.entity.urn, searchResults.entity.name]

  - name: upstream of workforce_features on public_coverage_flag
    tool: get_lineage
    arguments:
      urn: &workforce urn:li:dataset:(urn:li:dataPlatform:postgres,warehouse.analytics_marts.workforce_features,PROD)
      column: public_coverage_flag
      max_hops: 8
    compare: &column-walk
      - upstreams.searchResults.entity.urn
      - upstreams.searchResults.degree
      - upstreams.searchResults.lineageColumns
    unordered: true

  - name: downstream of workforce_features
    tool: get_lineage
    arguments: {urn: *workforce, upstream: false, max_hops: 5}
    compare: [downstreams.searchResults.entity.urn, downstreams.searchResults.degree]
    unordered: true

  - name: upstream of dim_person on disability_code
    tool: get_lineage
    arguments:
      urn: urn:li:dataset:(urn:li:dataPlatform:postgres,warehouse.analytics_marts.dim_person,PROD)
      column: disability_code
      max_hops: 8
    compare: *column-walk
    unordered: true

  - name: no column feeds age
    tool: get_lineage
    arguments: {urn: *workforce, column: age}
    empty: [upstreams.searchResults]

  - name: an unknown column is refused
    tool: get_lineage
    arguments: {urn: *workforce, column: height}
    status: 404
