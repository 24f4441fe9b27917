package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/examples/catalog/gen"
	"github.com/lockstep/lockstep/examples/catalog/service"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "--stdio" {
		main()
		return
	}
	os.Exit(m.Run())
}

const transcript = `server  catalog 1.0.0, over stdio
tools   6 discovered: ` +
	`get_dataset_queries, get_entities, get_lineage, get_lineage_paths_between, list_schema_fields, search

search workforce_features: 5 entities
  dataset      urn:li:dataset:(urn:li:dataPlatform:dbt,warehouse.analytics_marts.workforce_features,PROD)
  dataset      urn:li:dataset:(urn:li:dataPlatform:postgres,warehouse.analytics_marts.workforce_features,PROD)
  dataset      urn:li:dataset:(urn:li:dataPlatform:mlflow,warehouse.analytics_marts.workforce_features,PROD)
  dataset      urn:li:dataset:(urn:li:dataPlatform:dbt,warehouse.analytics_marts.income_features,PROD)
  schemaField  urn:li:schemaField:(` + workforce + `,age)

add_tags on the in-process kit:
  catalog does not offer "add_tags"; it offers: get_lineage, list_schema_fields, search

agree    7 nodes  upstream of workforce_features on public_coverage_flag
agree    7 nodes  downstream of workforce_features
agree    5 nodes  upstream of dim_person on disability_code

3/3 walks identical in process and over stdio
`

func TestTheReplayPrintsItsTranscript(t *testing.T) {
	out, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	stdout := os.Stdout
	os.Stdout = out
	err = run(t.Context(), service.New())
	os.Stdout = stdout
	if got, _ := os.ReadFile(out.Name()); err != nil || string(got) != transcript {
		t.Errorf("error = %v after:\n%s", err, got)
	}
}

// forgetful drops the last node of every downstream walk.
type forgetful struct{ *service.Catalog }

func (f forgetful) GetLineage(
	ctx context.Context, req gen.GetLineageRequestObject,
) (gen.GetLineageResponseObject, error) {
	resp, err := f.Catalog.GetLineage(ctx, req)
	if walk, ok := resp.(gen.GetLineage200JSONResponse); ok && walk.Downstreams != nil {
		walk.Downstreams.SearchResults = walk.Downstreams.SearchResults[:walk.Downstreams.Returned-1]
	}
	return resp, err
}

func TestADroppedNodeIsCaught(t *testing.T) {
	kit, err := service.Kit(forgetful{service.New()})
	if err != nil {
		t.Fatal(err)
	}
	defer kit.Close()
	child, err := api.ConnectStdio(t.Context(), []string{os.Args[0], "--stdio"}, api.ClientOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer child.Close()

	var out strings.Builder
	err = replay(t.Context(), &out, kit, child)
	const dropped = `{"degree":4,"entity":{"urn":"urn:li:dataset:(urn:li:dataPlatform:s3,exports/scores.csv,PROD)"}}`
	const want = `DIFFER   7 nodes  downstream of workforce_features
         downstreams.searchResults: only stdio has ` + dropped + `
agree    5 nodes  upstream of dim_person on disability_code

2/3 walks identical in process and over stdio
`
	if err == nil || !strings.HasSuffix(out.String(), want) {
		t.Errorf("error = %v after:\n%s", err, &out)
	}
}
