package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/document"
)

func TestASuggestedOverlayApplies(t *testing.T) {
	dir := t.TempDir()
	spec, overlay := filepath.Join(dir, "swagger.yaml"), filepath.Join(dir, "overlay.yaml")
	const text = `swagger: "2.0"
paths:
  /people('{id}')/search: {post: {operationId: searchPeople}}
  /people: {post: {operationId: addPerson}}
  /chat.delete: {get: {operationId: chatDelete}}
  /hooks: {get: {responses: {200: {schema: {$ref: "#/definitions/Hook"}}}}}
definitions:
  Hook:
    properties:
      signingSecret: {type: string}
      next_page_token: {type: string}
      has_password: {type: boolean}
  Unused: {properties: {password: {type: string}}}
`
	if err := os.WriteFile(spec, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	status, printed, stderr := run(t, "suggest", "--spec", spec)
	if status != 0 || strings.Count(printed, "target:") != 3 || strings.Count(printed, "looks like") != 3 {
		t.Fatalf("status %d: %s%s", status, printed, stderr)
	}
	if err := os.WriteFile(overlay, []byte(printed), 0o600); err != nil {
		t.Fatal(err)
	}
	result, err := compile.File(spec, document.Options{Overlays: []string{overlay}}, compile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, op := range result.Surface.Operations {
		got = append(got, fmt.Sprint(op.Rule.Action, op.Rule.Secrets))
	}
	if want := "[read[] write[] write[] read[{signingSecret read_secrets}]]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
	_, again, _ := run(t, "suggest", "--spec", spec, "--overlay", overlay)
	if !strings.HasSuffix(again, "actions: []\n") {
		t.Errorf("once applied it still suggests %s", again)
	}
}
