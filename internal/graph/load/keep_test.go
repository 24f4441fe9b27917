package load

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/store/storetest"
)

const factSchema = `
node Fact { k: String @key  n: I32?  title: String  note: String?  at: DateTime?  scan: Blob? }
edge Cites: Fact -> Fact { page: I32? @key(@src, @dst) }`

func facts(t *testing.T) (folder, *model.EntityType) {
	dir, schema := t.TempDir(), must(model.Parse(factSchema))
	g := must(store.Open(t.Context(), storetest.Database(t), schema, store.Options{Sources: []string{fileURI(dir)}}))
	t.Cleanup(func() { _ = g.Close() })
	must(lines(t, g, Append, `{"type":"Fact","data":{"k":"a","n":1,"title":"T","note":"N","scan":"base64:aGk="}}`))
	return folder{t, dir, g}, schema.Types[0]
}

func (f folder) wantExported(part string) {
	f.t.Helper()
	if got := exported(f.t, f.graph); !strings.Contains(got, part) {
		f.t.Errorf("the graph lacks %s:\n%s", part, got)
	}
}

func TestColumnsThatAFileLacksKeepTheirValues(t *testing.T) {
	f, fact := facts(t)
	must(f.load(CSV{Type: fact, Header: true}, "k,n\na,2\n"))
	f.wantExported(`"k":"a","n":2,"title":"T","note":"N","at":null,"scan":"base64:aGk="`)
	must(f.load(CSV{Type: fact, Header: true}, "k,note\na,\n"))
	f.wantExported(`"k":"a","n":2,"title":"T","note":null,`)
	wantPrefix(t, refusal(f.load(CSV{Type: fact, Header: true}, "k,n\na,3\nb,4\n")),
		`400 3:1: Fact "b": it is new, so it needs a value for title`)
}

func TestQuotedTextIsKeptAsWritten(t *testing.T) {
	f, fact := facts(t)
	must(f.load(CSV{Type: fact, Header: true}, "k,title,note,n\r\n\r\na,\"x\r\ny\nz\",\"\",\"\"\r\nb,\"\",,"))
	f.wantExported(`"k":"a","n":null,"title":"x\r\ny\nz","note":"",`)
	f.wantExported(`"k":"b","n":null,"title":"","note":null,`)
	// In a file of one column, such a row is no spreadsheet's filler.
	wantPrefix(t, refusal(f.load(CSV{Type: fact, Header: true}, "k\na\n \n\"\"\n")),
		`400 4:1: Fact "": it is new, so it needs a value for title`)
}

func TestSpreadsheetColumnsAndTimes(t *testing.T) {
	f, fact := facts(t)
	const sheet = "k,Checked by,at\na,me,2024-03-04 10:30:00\n"
	c := CSV{Type: fact, Header: true}
	if got := refusal(f.load(c, sheet)); !strings.HasSuffix(got, `add skip ("Checked by")`) {
		t.Errorf("an extra column gives %s", got)
	}
	c.Skip = []string{"Checked by"}
	if got := refusal(f.load(c, sheet)); !strings.Contains(got, `add timezone "UTC"`) {
		t.Errorf("a time without a zone gives %s", got)
	}
	c.TimeZone = "America/New_York"
	must(f.load(c, sheet))
	f.wantExported(`"at":"2024-03-04T15:30:00.000Z"`)
	must(f.load(CSV{Type: fact, Header: true, Columns: []string{"k", "_", "at"}, TimeZone: "UTC"}, sheet))
	f.wantExported(`"at":"2024-03-04T10:30:00.000Z"`)
}

func TestUpsertKeepsWhatIsAbsent(t *testing.T) {
	f, _ := facts(t)
	const cites = `{"edge":"Cites","from":"a","to":"a"`
	must(lines(t, f.graph, Upsert, `{"type":"Fact","id":"a","data":{"k":"a","note":null}}`,
		cites+`,"data":{"page":7}}`))
	must(lines(t, f.graph, Upsert, cites+`,"id":"[\"a\",\"a\"]"}`))
	f.wantExported(`"k":"a","n":1,"title":"T","note":null,"at":null,"scan":"base64:aGk="}}
{"edge":"Cites","from":"a","to":"a","data":{"id":"[\"a\",\"a\"]","page":7}}`)
	wantPrefix(t, refusal(lines(t, f.graph, Upsert, cites+`,"id":"x"}`)), `400 1:1: id "x" disagrees with the key`)
	wantPrefix(t, refusal(lines(t, f.graph, Upsert, `{"type":"Fact"}`)), `400 1:1: Fact needs a value for k`)
}

func TestAnIDStandsInForAKeyThatIsKept(t *testing.T) {
	f, _ := facts(t)
	must(lines(t, f.graph, Upsert, `{"type":"Fact","id":"a","data":{"n":2}}`))
	f.wantExported(`"id":"a","k":"a","n":2,"title":"T","note":"N",`)
	for line, want := range map[string]string{
		`{"type":"Fact","id":"b","data":{"title":"T"}}`: `400 1:1: Fact "b": it is new, so it needs a value for k`,
		`{"type":"Fact","id":"a","data":{"k":null}}`:    `400 1:`,
		`{"type":"Fact","id":"a","data":{"k":"b"}}`:     `400 1:1: id "a" disagrees with the key`,
	} {
		wantPrefix(t, refusal(lines(t, f.graph, Upsert, line)), want)
	}
	wantPrefix(t, refusal(lines(t, f.graph, Merge, `{"type":"Fact","id":"a","data":{"title":"T"}}`)),
		`400 1:1: Fact needs a value for k`)
}

func TestALineMayBeLongerThanAnyBuffer(t *testing.T) {
	f, _ := facts(t)
	title := strings.Repeat("long ", 100_000)
	must(lines(t, f.graph, Upsert, `{"type":"Fact","id":"a","data":{"title":"`+title+`"}}`+"\r\n"))
	f.wantExported(`"title":"` + title + `"`)
}

func TestALoadOfManyBatches(t *testing.T) {
	f, _ := facts(t)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	const n = batchEntities + 10
	var data []string
	for i := range n {
		data = append(data, fmt.Sprintf(`{"type":"Fact","data":{"k":"%d","title":"%0300d"}}`, i, i))
	}
	wantPrefix(t, refusal(lines(t, f.graph, Merge, append(data, data[0])...)),
		fmt.Sprintf(`400 %d:1: Fact "0" is already on line 1`, n+1))
	must(lines(t, f.graph, Overwrite, data...))
	if got := exported(t, f.graph); strings.Count(got, "\n") != n || strings.Contains(got, `"k":"a"`) {
		t.Errorf("the graph has %d entities, want just the %d loaded", strings.Count(got, "\n"), n)
	}
	if left := must(os.ReadDir(temporary)); len(left) > 0 {
		t.Errorf("the loads left %v", left)
	}
}
