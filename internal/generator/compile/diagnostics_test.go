package compile_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/document"
)

var update = flag.Bool("update", false, "rewrite the expected diagnostics")

// TestDiagnostics compiles the first file of each archive, with overlay.yaml if
// there is one, and compares what is reported with the last file.
func TestDiagnostics(t *testing.T) {
	archives, _ := filepath.Glob("testdata/diagnostics/*.txtar")
	if len(archives) == 0 {
		t.Fatal("no archives")
	}
	for _, name := range archives {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			dir := t.TempDir()
			if err == nil {
				err = txtar.Write(archive, dir)
			}
			if err != nil {
				t.Fatal(err)
			}
			var load document.Options
			if _, err := os.Stat(filepath.Join(dir, "overlay.yaml")); err == nil {
				load.Overlays = []string{filepath.Join(dir, "overlay.yaml")}
			}
			var got string
			result, err := compile.File(filepath.Join(dir, archive.Files[0].Name), load, compile.Options{})
			if err != nil {
				got = err.Error() + "\n"
			} else {
				checkSurface(t, result.Surface)
				got = result.Warnings.Summary()
			}
			got = strings.ReplaceAll(filepath.ToSlash(got), filepath.ToSlash(dir)+"/", "")
			want := &archive.Files[len(archive.Files)-1].Data
			if *update {
				*want = []byte(got)
				if err := os.WriteFile(name, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if got != string(*want) {
				t.Errorf("got\n%swant\n%s", got, *want)
			}
		})
	}
}
