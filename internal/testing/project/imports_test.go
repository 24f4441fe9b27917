package project

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/lockstep/lockstep/"

// goList returns what go list prints at the top of the checkout, without the module's own path.
func goList(t *testing.T, args ...string) string {
	out, err := exec.Command("go", append([]string{"list", "-C", checkout}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(out), module, "")
}

// packages maps the module's packages to one of their lists, Imports or Deps.
func packages(t *testing.T, list string) map[string][]string {
	found := map[string][]string{}
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .`+list+` " "}}`, "./...")) {
		fields := strings.Fields(line)
		found[fields[0]] = fields[1:]
	}
	return found
}

func under(pkg string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") })
}

// mayImport gives each folder of internal/ the other parts of the module that it may import.
var mayImport = map[string]string{
	"base":      "",
	"core":      "base",
	"generator": "base core",
	"runtime":   "base core",
	"remote":    "base core generator runtime",
	"graph":     "base api gen examples",
	"cli":       "base core generator runtime remote api",
	"testing":   "base core generator runtime remote api",
}

// folderOf returns a package's folder in internal/, or else its top-level one.
func folderOf(pkg string) string {
	folder, _, _ := strings.Cut(strings.TrimPrefix(pkg, "internal/"), "/")
	return folder
}

func TestEachFolderKeepsItsImportRule(t *testing.T) {
	all := packages(t, "Imports")
	for pkg, imports := range all {
		rule, hasRule := mayImport[folderOf(pkg)]
		if !hasRule && !under(pkg, "api", "gen", "cmd", "examples") {
			t.Errorf("%s is in a folder that has no rule", pkg)
		}
		for _, imported := range imports {
			_, own := all[imported]
			switch from := folderOf(imported); {
			case imported == "unsafe" || imported == "C":
				t.Errorf("%s imports %s", pkg, imported)
			case strings.Contains(imported, "santhosh-tekuri/jsonschema") && pkg != "internal/core/schema":
				t.Errorf("%s imports the validator", pkg)
			case own && hasRule && from != folderOf(pkg) && !slices.Contains(strings.Fields(rule), from):
				t.Errorf("%s imports %s; it may import only: %s", pkg, imported, rule)
			case under(imported, "internal") && under(pkg, "gen", "examples") && pkg != "examples/catalog/replay":
				t.Errorf("%s imports %s, which a user's code could not", pkg, imported)
			}
		}
	}
}

func TestWhatProgramsLink(t *testing.T) {
	generator := []string{"github.com/getkin/kin-openapi", "github.com/oapi-codegen/oapi-codegen", "internal/generator"}
	optional := []string{"go.opentelemetry.io", "google.golang.org", "github.com/redis", "gen", "internal/graph"}
	deps := packages(t, "Deps")
	for pkg, forbidden := range map[string][]string{
		"examples/items":         slices.Concat(generator, optional),
		"cmd/graphd":             generator,
		"cmd/lockstep":           {"gen", "internal/graph", "modernc.org/sqlite"},
		"internal/remote/bridge": {"internal/runtime/server"},
	} {
		if len(deps[pkg]) == 0 {
			t.Errorf("there is no package %s", pkg)
		}
		for _, dep := range deps[pkg] {
			if under(dep, forbidden...) {
				t.Errorf("%s links %s", pkg, dep)
			}
		}
	}
}

func TestASmallServiceIsLight(t *testing.T) {
	modules := strings.Fields(goList(t, "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "./examples/items"))
	if modules = slices.Compact(slices.Sorted(slices.Values(modules))); len(modules) > 26 {
		t.Errorf("it links %d modules, want at most 26: %v", len(modules), modules)
	}
	program := filepath.Join(t.TempDir(), "items")
	build := exec.Command("go", "build", "-C", checkout, "-o", program, "./examples/items")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if info, err := os.Stat(program); err != nil || info.Size() > 23e6 {
		t.Errorf("the program is %+v (%v), want at most 23 MB", info, err)
	}
	for flag, want := range map[string]string{
		"--otlp-endpoint=http://127.0.0.1:1": "api/otel", "--metrics-listen=127.0.0.1:0": "api/otel",
		"--state=redis://127.0.0.1:1": "api/redis",
	} {
		out, err := exec.Command(program, "--stdio", flag).CombinedOutput()
		if err == nil || !strings.Contains(string(out), `import _ "`+module+want+`"`) {
			t.Errorf("%s gives %v: %s", flag, err, out)
		}
	}
}

func TestTheArchitectureNamesEveryPackage(t *testing.T) {
	page, err := os.ReadFile(checkout + "/docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	for pkg := range strings.FieldsSeq(goList(t, "./internal/...")) {
		_, name, _ := strings.Cut(pkg, "internal/")
		traced := strings.Count(name, "/") == 1 && !strings.HasPrefix(name, "testing/")
		if traced && !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("docs/architecture.md does not name %s", name)
		}
	}
}
