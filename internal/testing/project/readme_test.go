//go:build unix

package project

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var fenced = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

// The README's shell blocks are run in order. One that ends in a server is left
// running, and a json block is part of what the block before it prints.
func TestReadme(t *testing.T) {
	for _, program := range []string{"make", "curl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	readme, err := os.ReadFile(checkout + "/README.md")
	if err != nil {
		t.Fatal(err)
	}
	// What the commands leave in the checkout goes to a scratch directory.
	scratch := t.TempDir()
	s := shell{t, checkout, []string{
		"GOBIN=" + scratch, "PATH=" + scratch + ":" + os.Getenv("PATH"), "ARGS=--demo-dir " + scratch + "/demo",
	}}
	unspaced := func(text string) string { return strings.Join(strings.Fields(text), "") }
	address, printed, checked := "", "", 0
	for _, block := range fenced.FindAllStringSubmatch(string(readme), -1) {
		local := strings.NewReplacer(".demo/", scratch+"/demo/", "127.0.0.1:8080", address, "../shop", scratch+"/shop")
		script := local.Replace(block[2])
		switch {
		case block[1] == "json":
			checked++
			if !strings.Contains(unspaced(printed), unspaced(block[2])) {
				t.Errorf("the README shows\n%s\nand the command prints\n%s", block[2], printed)
			}
		case block[1] != "sh" || strings.HasPrefix(script, "make test"):
		case regexp.MustCompile(`make run|go run \.|lockstep serve`).MatchString(script):
			address = s.serve(script)
		default:
			printed = s.run(script)
		}
	}
	if checked == 0 {
		t.Error("the README shows no output")
	}
}

var link = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)

func TestLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(checkout + "/docs/*.md")
	top, _ := filepath.Glob(checkout + "/*.md")
	readme, _ := os.ReadFile(checkout + "/README.md")
	for _, page := range append(top, pages...) {
		name := "docs/" + filepath.Base(page)
		if strings.HasSuffix(page, name) && !strings.Contains(string(readme), "("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
		text, _ := os.ReadFile(page)
		for _, m := range link.FindAllStringSubmatch(fenced.ReplaceAllString(string(text), ""), -1) {
			target := page
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			}
			content, _ := os.ReadFile(target)
			heading := regexp.MustCompile(`(?im)^#+ \W*` + strings.ReplaceAll(m[2], "-", `\W+`) + `\W*$`)
			if m[2] != "" && !heading.MatchString(strings.ReplaceAll(string(content), "'", "")) {
				t.Errorf("%s: %s has no heading for #%s", page, target, m[2])
			}
		}
	}
}

func TestTheManualShowsTheWrapExampleAsItIs(t *testing.T) {
	source, _ := os.ReadFile(checkout + "/examples/wrap/main.go")
	main := regexp.MustCompile(`(?s)func main.*?\n}\n`).Find(source)
	for _, page := range []string{"/README.md", "/docs/wrap.md"} {
		if text, _ := os.ReadFile(checkout + page); len(main) == 0 || !strings.Contains(string(text), string(main)) {
			t.Errorf("%s does not show\n%s", page, main)
		}
	}
	s := shell{t, checkout, []string{"LOCKSTEP_BEARER_TOKEN=secret", "LOCKSTEP_TOKEN=secret"}}
	address := s.serve("go run ./examples/wrap")
	printed := s.run(`go run ./cmd/lockstep call get_greeting '{"name": "world"}' --url http://` + address)
	if !strings.Contains(printed, "Hello, world") {
		t.Errorf("the tool answers %s", printed)
	}
}
