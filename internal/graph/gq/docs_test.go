package gq

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
)

const references = "../../../docs/agent"

var fence = regexp.MustCompile("(?ms)^```([^\r\n]*)\r?\n(.*?)^```")

// A block is a fenced example. Its label is the fence's info string.
type block struct{ label, text string }

func blocksOf(path string) []block {
	var blocks []block
	for _, m := range fence.FindAllStringSubmatch(string(must(os.ReadFile(path))), -1) {
		blocks = append(blocks, block{m[1], strings.TrimSpace(m[2])})
	}
	return blocks
}

// TestReferences runs each page's examples in order, on a branch of its own. An
// example is a "gq" block, any "json params", and a block with its outcome.
func TestReferences(t *testing.T) {
	schema, data := blocksOf(references + "/schema.md")[0], blocksOf(references + "/data.md")[0]
	main := newGraph(t, schema.text, data.text)
	pages := must(filepath.Glob(references + "/*.md"))
	if len(pages) != 6 {
		t.Fatalf("found the pages %q, want six", pages)
	}
	for _, page := range pages {
		t.Run(filepath.Base(page), func(t *testing.T) {
			g := main.fork(filepath.Base(page))
			g.TB = t
			var source, params string
			ran := 0
			for _, b := range blocksOf(page) {
				switch {
				case b == schema || b == data:
				case b.label == "json params":
					params = b.text
				case (source == "") != (b.label == "gq" || b.label == "json query" || b.label == "gq statements"):
					t.Fatalf("every example needs one outcome, which breaks at:\n%s", b.text)
				case b.label == "gq":
					source, params = b.text, ""
				case b.label == "json query":
					var arguments map[string]jsontext.Value
					must(0, json.Unmarshal([]byte(b.text), &arguments))
					must(0, json.Unmarshal(arguments["query"], &source))
					params = string(arguments["params"])
				case b.label == "gq statements":
					// The service carries these out, and its tests run them.
				default:
					g.expectOutcome(source, params, b)
					source, ran = "", ran+1
				}
			}
			if source != "" || ran == 0 {
				t.Errorf("ran %d examples, and %q is left without an outcome", ran, source)
			}
		})
	}
}

func (g *graph) expectOutcome(source, params string, want block) {
	var got any
	switch want.label {
	case "json rows":
		got = must(g.read(source, params)).Rows
	case "json affected":
		w := must(g.write(source, params))
		got = map[string]int{"affected_nodes": w.AffectedNodes, "affected_edges": w.AffectedEdges}
	case "json changes":
		must(g.write(source, params))
		changes, err := g.head().Changes(g.Context(), store.Filter{}, store.Page{})
		got = must(changes, err).Changes
	case "text refused":
		_, err := g.write(source, params)
		if d, ok := errors.AsType[*model.Diagnostic](err); ok {
			err = fmt.Errorf("line %d, column %d: %s", d.Line, d.Column, d.Message)
		}
		if fmt.Sprint(err) != want.text {
			g.Errorf("%s\n got %v\nwant %s", source, err, want.text)
		}
		return
	}
	var a, b any
	text := must(json.Marshal(got))
	must(0, json.Unmarshal(text, &a))
	if must(0, json.Unmarshal([]byte(want.text), &b)); !reflect.DeepEqual(a, b) {
		g.Errorf("%s\n got %s\nwant %s", source, text, want.text)
	}
}
