package compile_test

import (
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/compile"
	"github.com/lockstep/lockstep/internal/document"
	"github.com/lockstep/lockstep/internal/surface"
)

// corpus returns the documents under $LOCKSTEP_CORPUS by name, unpacked.
func corpus(t testing.TB) map[string]string {
	dir := os.Getenv("LOCKSTEP_CORPUS")
	if dir == "" {
		t.Skip("set LOCKSTEP_CORPUS to a directory of documents")
	}
	documents, scratch := map[string]string{}, t.TempDir()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		name, packed := strings.CutSuffix(filepath.Base(path), ".gz")
		if ext := filepath.Ext(name); err != nil || entry.IsDir() || ext != ".json" && ext != ".yaml" && ext != ".yml" {
			return err
		}
		if documents[name] = path; packed {
			documents[name] = filepath.Join(scratch, name)
			return unpack(path, documents[name])
		}
		return nil
	})
	if err != nil || len(documents) == 0 {
		t.Fatalf("found %d documents in %s: %v", len(documents), dir, err)
	}
	return documents
}

func unpack(from, to string) error {
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	r, err := gzip.NewReader(f)
	if err != nil {
		return err
	}
	text, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	return os.WriteFile(to, text, 0o600)
}

func TestCorpus(t *testing.T) {
	for name, path := range corpus(t) {
		t.Run(name, func(t *testing.T) {
			doc, err := document.Load(path, document.Options{})
			if err != nil {
				t.Fatal(err)
			}
			t.Log(doc.Findings().Summary())
			for i, opts := range []compile.Options{{}, {Forwarding: true, OutputSchemas: true}} {
				result, err := compile.Surface(doc, opts)
				if err != nil {
					t.Fatal(err)
				}
				if checkSurface(t, result.Surface); i == 0 {
					t.Log(result.Warnings.Summary())
				}
			}
		})
	}
}

// BenchmarkLarge measures the three largest documents of the corpus.
func BenchmarkLarge(b *testing.B) {
	documents := corpus(b)
	for _, name := range []string{"github.json", "kubernetes.json", "stripe.json"} {
		path := documents[name]
		if path == "" {
			continue
		}
		for mode, opts := range map[string]compile.Options{"forwarding": {Forwarding: true}, "generated": {}} {
			b.Run(name+"/"+mode, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, err := compile.File(path, document.Options{}, opts); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		b.Run(name+"/decode", func(b *testing.B) {
			result, err := compile.File(path, document.Options{}, compile.Options{})
			if err != nil {
				b.Fatal(err)
			}
			text, err := json.Marshal(result.Surface)
			for err == nil && b.Loop() {
				err = json.Unmarshal(text, new(surface.Surface))
			}
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(len(text))/1e6, "MB")
		})
	}
}
