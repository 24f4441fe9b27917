package scaffold_test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/oapi-codegen/oapi-codegen/v2/pkg/codegen"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lockstep/lockstep/internal/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"lockstep": func() { os.Exit(cli.Main()) }})
}

// offline keeps the Go command to the modules that lockstep itself was built from.
var offline = []string{"GOPROXY=off", "GOWORK=off", "GOFLAGS=-buildvcs=false -ldflags=-s", "GORACE=atexit_sleep_ms=0"}

func TestInit(t *testing.T) {
	t.Parallel()
	checkout, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	env := append([]string{"CHECKOUT=" + checkout}, offline...)
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOTOOLCHAIN", "CGO_ENABLED"} {
		value, err := exec.Command("go", "env", name).Output()
		if err != nil {
			t.Fatal(err)
		}
		env = append(env, name+"="+strings.TrimSpace(string(value)))
	}
	setup := func(e *testscript.Env) error {
		e.Vars = append(e.Vars, env...)
		return nil
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", RequireExplicitExec: true, Setup: setup})
}

func TestTutorial(t *testing.T) {
	t.Parallel()
	runPage(t, t.TempDir(), "tutorial.md", "")
}

func TestMovingFromOapiCodegen(t *testing.T) {
	t.Parallel()
	project, err := txtar.ParseFile("testdata/projects/shop.txtar")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := txtar.Write(project, dir); err != nil {
		t.Fatal(err)
	}
	// The shared package stays as oapi-codegen writes it.
	shared, err := openapi3.NewLoader().LoadFromFile(filepath.Join(dir, "shop/common/openapi.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	models, err := codegen.Generate(shared, codegen.Configuration{
		PackageName: "common", Generate: codegen.GenerateOptions{Models: true},
		OutputOptions: codegen.OutputOptions{SkipPrune: true},
	})
	err = errors.Join(err, os.WriteFile(filepath.Join(dir, "shop/common/models.go"), []byte(models), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	// What init writes stands in for `go get -tool`, which needs the network.
	module := "lockstep init new --module example.com/shop --spec shop/common/openapi.yaml\nmv new/go.* .; rm -r new"
	runPage(t, dir, "oapi-codegen.md", module, string(project.Comment))
}

// runPage runs the sh blocks of a page of the manual as one script, after setUp.
// Each line of a text block must be in the output of the block before it.
func runPage(t *testing.T, dir, name, setUp string, sequels ...string) {
	for _, program := range []string{"bash", "curl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("the page needs %s", program)
		}
	}
	page, err := os.ReadFile("../../../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	listener.Close()

	const separator = "=== next block ==="
	script := "set -e\ntrap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n" + setUp + "\n"
	var wanted []string
	fenced := regexp.MustCompile("(?s)```(sh|text)\n(.*?)```")
	for _, block := range fenced.FindAllStringSubmatch(string(page)+strings.Join(sequels, ""), -1) {
		if block[1] == "sh" {
			script += strings.ReplaceAll(block[2], "127.0.0.1:8080", address) + "echo " + separator + "\n"
			wanted = append(wanted, "")
		} else {
			wanted[len(wanted)-1] = block[2]
		}
	}
	shell := exec.CommandContext(t.Context(), "bash", "-c", script)
	shell.Dir, shell.Env = dir, append(append(os.Environ(), offline...), "LOCKSTEP_LISTEN="+address)
	out, err := shell.CombinedOutput()
	if err != nil || len(wanted) == 0 {
		t.Fatalf("%d blocks: %v\n%s", len(wanted), err, out)
	}
	for i, got := range strings.Split(string(out), separator)[:len(wanted)] {
		for line := range strings.Lines(wanted[i]) {
			if !strings.Contains(got, strings.TrimSpace(line)) {
				t.Errorf("the output of block %d lacks %q:\n%s", i+1, line, got)
			}
		}
	}
}
