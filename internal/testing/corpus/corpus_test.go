package corpus

import (
	"bytes"
	"cmp"
	"errors"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/testing/corpus/rig"
	"github.com/lockstep/lockstep/internal/testing/corpus/samples"
)

// TestKinds holds one small document for each kind of trouble.
func TestKinds(t *testing.T) { testDocuments(t, "", samples.Under(t, "testdata")) }

// TestCorpus takes real documents. CORPUS_SERVER names a file to leave the program
// in; it runs as `program NAME [server flags]`, and alone lists the names.
func TestCorpus(t *testing.T) {
	testDocuments(t, os.Getenv("CORPUS_SERVER"), samples.Corpus(t))
}

func testDocuments(t *testing.T, program string, files map[string]string) {
	var apis []*API
	var mutex sync.Mutex
	t.Run("generate", func(t *testing.T) {
		for name, file := range files {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				api := generate(t, name, file)
				mutex.Lock()
				defer mutex.Unlock()
				apis = append(apis, api)
			})
		}
	})
	program = cmp.Or(program, filepath.Join(t.TempDir(), "server.exe"))
	if err := Build(t.Context(), program, t.TempDir(), apis); err != nil {
		t.Fatal(err)
	}
	t.Run("call", func(t *testing.T) {
		for _, api := range apis {
			t.Run(api.Name, func(t *testing.T) {
				t.Parallel()
				callTools(t, program, api)
			})
		}
	})
	if !t.Failed() {
		t.Logf("%d documents passed", len(apis))
	}
}

func generate(t *testing.T, name, file string) *API {
	api, err := Generate(name, file)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range api.Package.Files {
		if strings.HasSuffix(f.Name, ".go") {
			if formatted, err := format.Source(f.Content); err != nil || !bytes.Equal(formatted, f.Content) {
				t.Errorf("gofmt would change %s (%v)", f.Name, err)
			}
		}
	}
	checkPromises(t, api)
	return api
}

func callTools(t *testing.T, program string, api *API) {
	s := api.Surface
	recordFile := filepath.Join(t.TempDir(), "record.json")
	child := exec.CommandContext(t.Context(), program, api.Name, "--stdio", "--write", "--log-level=error",
		"--max-request-bytes=16000000", "--max-result-bytes=16000000")
	for _, g := range s.Groups {
		if !g.Enabled {
			child.Args = append(child.Args, "--groups=+"+g.Name)
		}
	}
	child.Env = append(os.Environ(), rig.RecordFile+"="+recordFile)
	agent, err := StartAgent(child)
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if log := agent.Close(); t.Failed() && log != "" {
			t.Logf("the server's log:\n%.4000s", log)
		}
	}()
	listed, err := agent.Tools()
	if err != nil {
		t.Fatal(err)
	}
	operations, offered := map[string]*surface.Operation{}, map[string]bool{}
	for _, op := range s.Operations {
		operations[op.ID] = op
	}
	c := caller{agent, recordFile, newMaker(s), schema.NewSet(nil)}
	for _, tool := range s.Tools {
		for _, route := range tool.Routes {
			_, offered[route.Operation] = listed[tool.Name]
			op := operations[route.Operation]
			if route.When.Credential.Admits(false) && op.Rule.Credential.Admits(false) {
				for _, full := range []bool{true, false} {
					c.call(t, listed[tool.Name], route, op, full)
				}
			}
		}
	}
	for _, op := range s.Operations {
		if op.NoTool != "" {
			t.Logf("%s %s has no tool: %s", op.Method, op.Path, op.NoTool)
		} else if !offered[op.ID] {
			t.Errorf("%s %s has neither a listed tool nor a reason", op.Method, op.Path)
		}
	}
}

type caller struct {
	agent      *Agent
	recordFile string
	maker      *maker
	published  *schema.Set
}

func (c caller) call(t *testing.T, tool Tool, route surface.Route, op *surface.Operation, full bool) {
	trial, err := c.maker.trial(route, op, full)
	if errors.Is(err, errNoValue) {
		t.Logf("%s is not called: %v", tool.Name, err)
		return
	} else if err != nil {
		t.Errorf("%s: %v", tool.Name, err)
		return
	}
	arguments := jsonval.Append(nil, trial.arguments)
	c.validate(t, tool.Name+": the input schema", tool.InputSchema, arguments)
	_ = os.Remove(c.recordFile) // there is none before the first call
	result, err := c.agent.Call(tool.Name, arguments)
	if err != nil {
		t.Fatalf("%s: %v", tool.Name, err)
	}
	var record rig.Record
	if text, err := os.ReadFile(c.recordFile); err != nil || json.Unmarshal(text, &record) != nil {
		t.Errorf("%s %.1000s reached no handler: %s", tool.Name, arguments, result.Text())
		return
	}
	for _, difference := range trial.differences(record) {
		t.Errorf("%s: %.3000s", tool.Name, difference)
	}
	var refusal struct {
		Status int `json:"status"`
	}
	switch {
	case result.IsError:
		// The document may declare nothing but a redirect, and the rig asks policy nothing.
		if _ = json.Unmarshal([]byte(result.Text()), &refusal); refusal.Status/100 != 3 && !op.Rule.ThenHandler {
			t.Errorf("%s failed after its handler ran: %s", tool.Name, result.Text())
		}
	case tool.OutputSchema != nil:
		c.validate(t, tool.Name+": the output schema", tool.OutputSchema, result.Structured)
	}
}

func (c caller) validate(t *testing.T, what string, published, text []byte) {
	compiled, err := c.published.Compile(published)
	if err != nil {
		t.Errorf("%s: %v", what, err)
		return
	}
	v, err := jsonval.Decode(text)
	problems := compiled.Validate(v)
	if err != nil || len(problems) > 0 {
		t.Errorf("%s refuses %.300s: %v %v", what, text, err, problems)
	}
}
