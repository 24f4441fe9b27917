package search_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/search"
)

func library() *search.Index {
	var tools []*surface.Tool
	var operations []*surface.Operation
	for _, row := range [][5]string{
		{"list_books", "GET", "/books", "List books"},
		{"get_book", "GET", "/books/{id}", "Get a book"},
		{"create_book", "POST", "/books", "Create a book"},
		{
			"update_book", "PATCH", "/books/{id}", "Update a book",
			`{"properties":{"state":{"enum":["lost","damaged"]}}}`,
		},
		{"delete_book", "DELETE", "/books/{id}", "Delete a book"},
		{"post_loans", "POST", "/loans", "Returns the loans that match"},
		{"list_reading_rooms", "GET", "/readingrooms", "List reading rooms"},
		{"get_reading_room", "GET", "/readingrooms/{id}", "Get a reading room"},
		{"close_reading_room", "POST", "/readingrooms/{id}/close", "Close a reading room"},
		{"post_subscriptions", "POST", "/subscriptions", ""},
		{"get_org", "GET", "/org", ""},
		{"weather", "GET", "/w", "查询天气", `{"properties":{"any":true}}`},
	} {
		operations = append(operations, &surface.Operation{ID: row[0], Method: row[1], Path: row[2]})
		tools = append(tools, &surface.Tool{
			Name: row[0], Title: row[3], ReadOnly: row[1] == "GET", Input: []byte(row[4]),
			Routes: []surface.Route{{Operation: row[0]}},
		})
	}
	return search.New(tools, &surface.Surface{Operations: operations})
}

func TestBestMatch(t *testing.T) {
	index := library()
	for query, want := range map[string]string{
		"show all books":        "list_books",
		"look up a book":        "get_book",
		"add a book":            "create_book",
		"remove a book":         "delete_book",
		"mark a book as lost":   "update_book",
		"close a RR":            "close_reading_room",
		"closeReadingRoom":      "close_reading_room",
		"subscribe":             "post_subscriptions",
		"view the organization": "get_org",
		"loan":                  "post_loans",
		" delete_book ":         "delete_book",
		"天气":                    "weather",
	} {
		if got := names(index.Find(query, 1, nil)); !slices.Equal(got, []string{want}) {
			t.Errorf("Find(%q) = %v, want %s", query, got, want)
		}
	}
}

func TestHowManyAreFound(t *testing.T) {
	index := library()
	for _, tt := range []struct {
		query       string
		limit, want int
	}{
		{"book", 100, 5},
		{"book", 2, 2},
		{"book", -1, 0},
		{"", 5, 0},
		{"of the \xff", 5, 0},
		{"submarine", 5, 0},
		{strings.Repeat("book ", 10000), 100, 5},
	} {
		if got := index.Find(tt.query, tt.limit, nil); len(got) != tt.want {
			t.Errorf("Find(%.20q, %d) = %v, want %d tools", tt.query, tt.limit, names(got), tt.want)
		}
	}
}

// orchard has things that are found by a search, by a list, and by a list within another thing.
func orchard() *search.Index {
	api := &surface.Surface{Schemas: map[string]surface.Schema{"Picker": []byte(`{"properties":{"id":{}}}`)}}
	for _, row := range [][5]string{
		{"search_trees", "GET", "/search/tree", `"query"`},
		{"tree_yield", "GET", "/tree/{tree_id}/yield", `"tree_id"`},
		{"list_jobs", "GET", "/jobs", ""},
		{"list_runs", "GET", "/jobs/{job}/runs", `"job"`},
		{"run_log", "GET", "/jobs/{job}/runs/{id}/log", `"job","id"`},
		{"delete_run", "DELETE", "/jobs/{job}/runs/{id}", `"job","id"`},
		{"set_run_state", "POST", "/jobs/{job}/runs/{id}/set_state", `"job","id"`},
		{"rota", "GET", "/rota", "", `{"items":{"$ref":"urn:schema:Picker"}}`},
		{"pay_wages", "POST", "/wages", `"picker_id"`},
	} {
		responses := []surface.Response{{Status: "200", Schema: []byte(row[4])}}
		api.Operations = append(api.Operations,
			&surface.Operation{ID: row[0], Method: row[1], Path: row[2], Responses: responses})
		api.Tools = append(api.Tools, &surface.Tool{
			Name: row[0], ReadOnly: row[1] == "GET", Routes: []surface.Route{{Operation: row[0]}},
			Input: []byte(`{"required":[` + row[3] + `]}`),
		})
	}
	return search.New(api.Tools, api)
}

func TestLookupsComeWithTheHit(t *testing.T) {
	index := orchard()
	for query, want := range map[string]string{
		"What did Old Bramley yield?": "[tree_yield: search_trees:tree_id]",
		"show the log":                "[run_log: list_jobs:job list_runs:id]",
		"pay wages":                   "[pay_wages: rota:picker_id]",
	} {
		var got []string
		for _, hit := range index.Find(query, 10, nil) {
			got = append(got, hit.Name+":"+hit.Provides)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("Find(%q) = %v, want %s", query, got, want)
		}
	}
	hidden := func(tool *surface.Tool) bool { return tool.Name != "rota" }
	if got := names(index.Find("pay wages", 10, hidden)); !slices.Equal(got, []string{"pay_wages"}) {
		t.Errorf("with the look-up hidden, found %v", got)
	}
}

func TestCancelIsNotDelete(t *testing.T) {
	index := orchard()
	for query, want := range map[string]string{
		"cancel a job run": "set_run_state", "stop a run": "set_run_state", "remove a run": "delete_run",
	} {
		if got := names(index.Find(query, 1, nil)); !slices.Equal(got, []string{want}) {
			t.Errorf("Find(%q) = %v, want %s", query, got, want)
		}
	}
}
