package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/examples/catalog/gen"
	"github.com/lockstep/lockstep/examples/catalog/service"
)

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "--stdio") {
		main()
		return
	}
	os.Exit(m.Run())
}

type args = map[string]any

func dataset(platform, name string) string {
	return fmt.Sprintf("urn:li:dataset:(urn:li:dataPlatform:%s,%s,PROD)", platform, name)
}

func field(urn, column string) string { return fmt.Sprintf("urn:li:schemaField:(%s,%s)", urn, column) }

const marts = "warehouse.analytics_marts."

// urn numbers the entities, so that expectations can be short.
var urn = []string{
	1:  dataset("dbt", marts+"workforce_features"),
	2:  dataset("postgres", marts+"workforce_features"),
	3:  dataset("mlflow", marts+"workforce_features"),
	4:  dataset("dbt", marts+"income_features"),
	5:  field(dataset("postgres", marts+"workforce_features"), "age"),
	6:  dataset("postgres", marts+"income_features"),
	7:  dataset("dbt", marts+"dim_person"),
	8:  dataset("postgres", marts+"dim_person"),
	9:  dataset("dbt", "warehouse.staging.stg_person"),
	10: dataset("postgres", "warehouse.staging.stg_person"),
	11: dataset("postgres", "warehouse.raw.person"),
	12: dataset("s3", "landing/person.csv"),
	13: dataset("postgres", "warehouse.raw.region"),
	14: "urn:li:mlModel:(urn:li:dataPlatform:mlflow,attrition,PROD)",
	15: dataset("postgres", "warehouse.scoring.scores"),
	16: "urn:li:dashboard:(superset,pay_review)",
	17: dataset("s3", "exports/scores.csv"),
}

func serve(t *testing.T, groups ...string) string {
	t.Helper()
	srv, err := api.NewServer(gen.NewService(service.New()), api.Options{
		Tokens: map[string]string{"admin": "admin-secret", "reader": "reader-secret"},
		Policy: api.PolicyFiles{Policy: "policy.cedar"}, Groups: groups, LogLevel: "error",
	})
	if err != nil {
		t.Fatal(err)
	}
	web := httptest.NewServer(srv)
	t.Cleanup(web.Close)
	return web.URL
}

// onEveryTransport runs test against a fresh catalog, as one who may write.
func onEveryTransport(t *testing.T, groups []string, test func(*testing.T, caller)) {
	for _, via := range []string{"process", "routes", "mcp", "stdio"} {
		t.Run(via, func(t *testing.T) {
			var c api.Client
			var err error
			switch opts := (api.ClientOptions{Token: "admin-secret", Env: []string{"GORACE=atexit_sleep_ms=0"}}); via {
			case "process":
				c, err = api.ConnectInProcess(gen.NewService(service.New()), api.Options{Groups: groups, Write: true})
			case "routes":
				c, err = api.ConnectHTTP(t.Context(), serve(t, groups...), gen.NewService(nil), opts)
			case "mcp":
				c, err = api.ConnectMCP(t.Context(), serve(t, groups...), opts)
			case "stdio":
				command := []string{os.Args[0], "--stdio", "--write"}
				if groups != nil {
					command = append(command, "--groups", strings.Join(groups, ","))
				}
				c, err = api.ConnectStdio(t.Context(), command, opts)
			}
			if err != nil {
				t.Fatal(err)
			}
			defer c.Close()
			test(t, caller{c, via})
		})
	}
}

type caller struct {
	api.Client
	via string
}

// answer returns a call's JSON with each known urn as its number, or the status
// of its refusal.
func (c caller) answer(t *testing.T, tool string, arguments args) string {
	t.Helper()
	r, err := c.Call(t.Context(), tool, arguments)
	if refusal, ok := errors.AsType[*api.RefusalError](err); ok {
		return fmt.Sprint(refusal.Status)
	} else if err != nil {
		t.Fatal(err)
	}
	text := string(r.Structured)
	for i := 1; i < len(urn); i++ {
		text = strings.ReplaceAll(text, `"`+urn[i]+`"`, fmt.Sprint(i))
	}
	return text
}

// want takes what answer returns, with any spacing.
func (c caller) want(t *testing.T, tool string, arguments args, spaced string) {
	t.Helper()
	want := new(bytes.Buffer)
	if err := json.Compact(want, []byte(spaced)); err != nil {
		t.Fatal(err)
	}
	if got := c.answer(t, tool, arguments); got != want.String() {
		t.Errorf("%s %v\n got %s\nwant %s", tool, arguments, got, want)
	}
}

func decode[T any](t *testing.T, c caller, tool string, arguments args) (out T) {
	t.Helper()
	r, err := c.Call(t.Context(), tool, arguments)
	if err == nil {
		err = r.Decode(&out)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestSearch(t *testing.T) {
	onEveryTransport(t, nil, func(t *testing.T, c caller) {
		for _, tt := range []struct {
			arguments args
			want      string
		}{
			{args{"query": "workforce_features"}, "[1 2 3 4 5] of 5"},
			{args{"query": "INCOME workforce"}, "[4] of 1"},
			{args{"query": "age"}, "[5] of 1"},
			{args{"query": "in", "num_results": 4}, "[4 6 9 10] of 7"},
			{args{"query": "in", "offset": 6}, "[5] of 7"},
			{args{"query": "public_coverage"}, "[] of 0"},
			{nil, "[1 2 3 4 5 6 7 8 9 10] of 17"},
			{args{"offset": 99}, "[] of 17"},
			{args{"filter": "platform = mlflow"}, "[3 14] of 2"},
			{args{"filter": "platform = mlflow AND entity_type = dataset"}, "[3] of 1"},
		} {
			page := decode[gen.SearchPage](t, c, "search", tt.arguments)
			var found []int
			for _, r := range page.SearchResults {
				found = append(found, slices.Index(urn, r.Entity.Urn))
				if trimmed := c.via == "mcp" || c.via == "stdio"; trimmed != (r.Entity.Type == "") {
					t.Errorf("the type of %s is %q", r.Entity.Urn, r.Entity.Type)
				}
			}
			if got := fmt.Sprint(found, " of ", page.Total); got != tt.want || page.Count != len(found) {
				t.Errorf("search %v = %s (count %d), want %s", tt.arguments, got, page.Count, tt.want)
			}
		}
		c.want(t, "search", args{"num_results": 51}, "400")
		c.want(t, "search", args{"filter": "owner = x"}, "400")
	})
}

func TestLineage(t *testing.T) {
	coverage := func(start int) args { return args{"urn": urn[start], "column": "public_coverage_flag", "max_hops": 8} }
	disability := func(start int) args { return args{"urn": urn[start], "column": "disability_code", "max_hops": 8} }
	downstream := func(start int) args { return args{"urn": urn[start], "upstream": false, "max_hops": 5} }
	onEveryTransport(t, nil, func(t *testing.T, c caller) {
		for _, tt := range []struct {
			arguments args
			total     int
			want      string
		}{
			{coverage(2), 7, "1:1[public_coverage_flag] 8:2[public_coverage_code] 7:3[public_coverage_code] " +
				"10:4[public_coverage] 9:5[public_coverage] 11:6[pubcov] 12:7[PUBCOV]"},
			{downstream(2), 7, "4:1 3:1 6:2 14:2 16:3 15:3 17:4"},
			{disability(8), 5, "7:1[disability_code] 10:2[disability] 9:3[disability] 11:4[dis] 12:5[DIS]"},
			{coverage(1), 6, ""},
			{coverage(3), 0, ""},
			{downstream(1), 8, ""},
			{downstream(3), 4, "14:1 15:2 16:3 17:3"},
			{disability(7), 4, ""},
			{args{"urn": urn[7]}, 2, "13:1 10:1"},
			{args{"urn": urn[2], "upstream": false, "max_hops": 5, "offset": 2, "max_results": 3}, 7, "6:2 14:2 16:3"},
		} {
			walk := decode[gen.Lineage](t, c, "get_lineage", tt.arguments)
			page := walk.Upstreams
			if tt.arguments["upstream"] == false {
				page = walk.Downstreams
			}
			var steps []string
			for _, r := range page.SearchResults {
				step := fmt.Sprintf("%d:%d", slices.Index(urn, r.Entity.Urn), r.Degree)
				if r.LineageColumns != nil {
					step += fmt.Sprint(*r.LineageColumns)
				}
				steps = append(steps, step)
			}
			got := strings.Join(steps, " ")
			counted := page.Returned == len(steps) && page.HasMore == (page.Offset+len(steps) < tt.total)
			if page.Total != tt.total || tt.want != "" && got != tt.want || !counted {
				t.Errorf("%v = %s in %+v, want %s of %d", tt.arguments, got, page, tt.want, tt.total)
			}
		}
		c.want(t, "get_lineage", args{"urn": urn[12]},
			`{"upstreams":{"total":0,"offset":0,"returned":0,"hasMore":false,"searchResults":[]}}`)
		c.want(t, "get_lineage", args{"urn": urn[2] + "x"}, "404")
		c.want(t, "get_lineage", args{"urn": urn[2], "column": "height"}, "404")
	})
}

func TestPaths(t *testing.T) {
	const tool = "get_lineage_paths_between"
	between := func(source, target int, more args) args {
		arguments := args{"source_urn": urn[source], "target_urn": urn[target]}
		maps.Copy(arguments, more)
		return arguments
	}
	onEveryTransport(t, nil, func(t *testing.T, c caller) {
		c.want(t, tool, between(2, 16, nil), `{"source":2,"target":16,"direction":"downstream","pathCount":2,"paths":[
			{"path":[{"urn":2},{"urn":4},{"urn":6},{"urn":16}]},
			{"path":[{"urn":2},{"urn":3},{"urn":14},{"urn":15},{"urn":16}]}]}`)
		c.want(t, tool, between(2, 1, nil), `{"source":2,"target":1,"direction":"upstream","pathCount":1,"paths":[
			{"path":[{"urn":2},{"urn":1}]}]}`)
		c.want(t, tool, between(2, 1, args{"direction": "downstream"}), "404")
		c.want(t, tool, between(4, 3, nil), "404")
		c.want(t, tool, between(12, 11, args{"source_column": "DIS"}), "400")
		c.want(t, tool, between(12, 11, args{"source_column": "DIS", "target_column": "pubcov"}), "404")
		list := decode[gen.PathList](t, c, tool, between(12, 11, args{"source_column": "DIS", "target_column": "dis"}))
		want := []gen.Step{{Urn: field(urn[12], "DIS")}, {Urn: field(urn[11], "dis")}}
		if list.PathCount != 1 || !slices.Equal(list.Paths[0].Path, want) {
			t.Errorf("column paths = %+v", list)
		}
	})
}

func TestDetails(t *testing.T) {
	const (
		personID = `{"fieldPath":"person_id","tags":[]}`
		age      = `{"fieldPath":"age","tags":[]}`
		flag     = `{"fieldPath":"public_coverage_flag","tags":[]}`
	)
	onEveryTransport(t, nil, func(t *testing.T, c caller) {
		c.want(t, "get_entities", args{"urns": []string{"nope", urn[1], urn[16]}}, `{"entities":[
			{"urn":"nope","error":"no entity has the urn \"nope\""},
			{"urn":1,"type":"dataset","name":"warehouse.analytics_marts.workforce_features","platform":"dbt",
				"tags":["urn:li:tag:Sensitive"],"siblings":[2,3],"fields":[`+personID+","+age+","+flag+`]},
			{"urn":16,"type":"dashboard","name":"pay_review","platform":"superset",
				"tags":[],"siblings":[],"fields":[]}]}`)

		c.want(t, "list_schema_fields", args{"urn": urn[3], "keywords": []string{"FLAG"}, "limit": 2},
			`{"urn":3,"fields":[`+flag+","+personID+`],
				"totalFields":3,"returned":2,"remainingCount":1,"matchingCount":1,"offset":0}`)
		c.want(t, "list_schema_fields", args{"urn": urn[2], "offset": 2},
			`{"urn":2,"fields":[`+flag+`],"totalFields":3,"returned":1,"remainingCount":0,"offset":2}`)
		c.want(t, "list_schema_fields", args{"urn": "nope"}, "404")

		const none = `{"start":0,"count":0,"total":0,"queries":[]}`
		c.want(t, "get_dataset_queries", args{"urn": urn[2], "column": "age", "source": "MANUAL"},
			`{"start":0,"count":1,"total":1,"queries":[{"urn":"urn:li:query:mean-age","source":"MANUAL",
				"statement":"SELECT avg(age) FROM analytics_marts.workforce_features","subjects":[2,5]}]}`)
		c.want(t, "get_dataset_queries", args{"urn": urn[2], "source": "SYSTEM"}, none)
		c.want(t, "get_dataset_queries", args{"urn": urn[2], "column": "person_id"}, none)
		c.want(t, "get_dataset_queries", args{"urn": urn[1]}, none)
		c.want(t, "get_dataset_queries", args{"urn": urn[2], "column": "height"}, "404")
	})
}

func TestGroupsThatAreOff(t *testing.T) {
	onEveryTransport(t, nil, func(t *testing.T, c caller) {
		_, err := c.Call(t.Context(), "get_me", nil)
		want := []string{
			"get_dataset_queries", "get_entities", "get_lineage", "get_lineage_paths_between",
			"list_schema_fields", "search",
		}
		if e, ok := errors.AsType[*api.NotOfferedError](err); !ok || !slices.Equal(e.Offered, want) {
			t.Errorf("get_me: %v", err)
		}
	})
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, serve(t)+"/me", nil)
	req.Header.Set("Authorization", "Bearer admin-secret")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	if resp.Body.Close(); resp.StatusCode != http.StatusNotFound {
		t.Errorf("GET /me = %s", resp.Status)
	}
}

func TestGroupsSwitchedOn(t *testing.T) {
	onEveryTransport(t, []string{"+mutation", "+user", "+data_quality"}, func(t *testing.T, c caller) {
		if n := len(c.Tools()); n != 10 {
			t.Errorf("%d tools", n)
		}
		actor := map[string]string{"process": "local", "stdio": "local", "routes": "admin", "mcp": "admin"}[c.via]
		c.want(t, "get_me", nil, `{"actor_id":"`+actor+`"}`)
		c.want(t, "get_dataset_assertions", args{"urn": urn[2]},
			`{"total":1,"assertions":[{"column":"age","type":"NOT_NULL","status":"PASSING"}]}`)
		c.want(t, "get_dataset_assertions", args{"urn": urn[1]}, `{"total":0,"assertions":[]}`)

		tag := func(entities ...string) args {
			return args{"tag_urns": []string{"urn:li:tag:PII"}, "entity_urns": entities}
		}
		tagged := func(want int) {
			t.Helper()
			if got := strings.Count(c.answer(t, "get_entities", args{"urns": urn[2:3]}), "PII"); got != want {
				t.Errorf("the dataset and its columns have the tag %d times, want %d", got, want)
			}
		}
		c.want(t, "add_tags", tag(urn[2], "nope"), "404")
		tagged(0)
		c.want(t, "add_tags", tag(urn[2], urn[5]), `{"success":true,"message":"tags added: 2"}`)
		c.want(t, "add_tags", tag(urn[2], urn[2]), `{"success":true,"message":"tags added: 0"}`)
		c.want(t, "remove_tags", tag(urn[2], "nope"), "404")
		tagged(2)
		c.want(t, "remove_tags", tag(urn[5]), `{"success":true,"message":"tags removed: 1"}`)
		c.want(t, "remove_tags", tag(urn[5]), `{"success":true,"message":"tags removed: 0"}`)
		tagged(1)
		c.want(t, "add_tags", args{"tag_urns": []string{"PII"}, "entity_urns": urn[2:3]}, "400")
	})
}

func TestReaderCannotTag(t *testing.T) {
	c, err := api.ConnectMCP(t.Context(), serve(t, "mutation"), api.ClientOptions{Token: "reader-secret"})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	caller{Client: c}.want(t, "add_tags", args{"tag_urns": []string{"urn:li:tag:PII"}, "entity_urns": urn[2:3]}, "403")
}
