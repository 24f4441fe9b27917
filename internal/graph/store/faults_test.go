package store

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// childDir tells the test binary to be a writer in that directory until killed.
const childDir = "STORE_TEST_CHILD_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(childDir); dir != "" {
		writeForEver(dir)
	}
	if place := os.Getenv(childApply); place != "" {
		applyUntilKilled(place, must(strconv.Atoi(os.Args[1])))
	}
	os.Exit(m.Run())
}

// writeForEver prints the id of each commit that is acknowledged. Every commit
// adds a hut and a trail, and numbers the hut "last" with how many there are.
func writeForEver(dir string) {
	defer must(Lock(dir)).Close()
	ctx, schema := context.Background(), must(model.Parse(hutSchema))
	g := must(Open(ctx, File(filepath.Join(dir, "g.db")), schema, Options{}))
	huts, trails := schema.Types[0], schema.Types[1]
	for {
		w := must(g.Write(ctx, WriteOptions{}, func(tx *Tx) error {
			n := tx.next.Count(trails) + 1
			slug, last := fmt.Sprint(n), Entity{Values: []value.Value{"last", nil, n, nil}}
			return errors.Join(tx.Put(huts, hut(slug, 1), last), tx.Put(trails, trail("", slug, "last")))
		}))
		fmt.Println(w.Commit.ID) // fails, and so ends the child, if the parent has gone
	}
}

// startWriter returns once the child has committed. kill returns all that it acknowledged.
func startWriter(t *testing.T, dir string) (kill func() []string) {
	child := exec.CommandContext(t.Context(), must(os.Executable()))
	child.Env, child.Stderr = append(os.Environ(), childDir+"="+dir), os.Stderr
	lines := bufio.NewScanner(must(child.StdoutPipe()))
	if err := child.Start(); err != nil || !lines.Scan() {
		t.Fatalf("the child did not commit: %v", err)
	}
	return func() []string {
		wantEqual(t, "error of killing", child.Process.Kill(), nil)
		acknowledged := []string{lines.Text()}
		for lines.Scan() {
			acknowledged = append(acknowledged, lines.Text())
		}
		_ = child.Wait() // reports the kill
		return acknowledged
	}
}

// wantWhole checks that the head has all of each of writeForEver's commits.
func wantWhole(t *testing.T, g testGraph) {
	t.Helper()
	head, export := g.head(Main), g.exported(Main)
	n := head.Commit.Version - 1
	wantEqual(t, "counts", [2]int64{head.Count(g.hut), head.Count(g.trail)}, [2]int64{n + 1, n})
	wantEqual(t, "rows", int64(strings.Count(export, "\n")), 2*n+1)
	last := fmt.Sprintf(`"slug":"last","beds":null,"code":%d,`, n)
	wantEqual(t, "the last hut is current", strings.Contains(export, last), true)
}

func TestKilledWriterLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	dir, random := t.TempDir(), rand.New(rand.NewPCG(9, 9))
	var acknowledged []string
	for round := range 20 {
		kill := startWriter(t, dir)
		time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
		acknowledged = append(acknowledged, kill()...)
		if round%2 == 0 {
			continue // the next child recovers the log itself
		}
		g := openAt(t, File(filepath.Join(dir, "g.db")), hutSchema)
		wantWhole(t, g)
		history := jsonOf(must(g.Commits(t.Context(), Main, "", Page{})))
		for _, id := range acknowledged {
			wantEqual(t, "history has "+id, strings.Contains(history, id), true)
		}
		wantEqual(t, "error", g.Close(), nil)
	}
}

// childApply tells the test binary to change the schema of the graph in that place.
const childApply = "STORE_TEST_CHILD_APPLY"

const grownSchema = `
node Hut {
  slug: String @key  bunks: I64? @rename_from("beds") @index  code: I64? @unique  open: Bool?  @range(bunks, 0..200)
}
edge Trail: Hut -> Hut @card(0..3) { km: I64 }
node Peak { name: String @key }`

// databaseIn returns the same database for a directory in every process.
func databaseIn(dir string) Database {
	if url := os.Getenv("GRAPH_TEST_POSTGRES"); url != "" {
		return must(NewPostgres(url, fmt.Sprintf("%.8x", sha256.Sum256([]byte(dir)))))
	}
	return File(filepath.Join(dir, "g.db"))
}

// applyUntilKilled kills the process before one of its statements, or else after the commit.
func applyUntilKilled(dir string, statement int) {
	kill := func() {
		_ = must(os.FindProcess(os.Getpid())).Kill()
		select {}
	}
	g := must(Open(context.Background(), databaseIn(dir), nil, Options{}))
	if _, isFile := g.db.(File); isFile {
		g.writer.exec("PRAGMA cache_size = 1") // so that the unfinished change reaches the disk
	}
	g.writer.session = watchedSession{g.writer.session, func() error {
		if statement--; statement == 0 {
			kill()
		}
		return nil
	}}
	_, commit, err := g.ApplySchema(context.Background(), grownSchema, true)
	fmt.Print(must(commit, err).ID)
	kill()
}

func TestAKilledSchemaChangeIsWholeOrAbsent(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	g := openAt(t, databaseIn(dir), hutSchema)
	g.grow(0, 200)
	proposal := g.rewrite(Main, "0", Unpublished)
	state := func() string {
		held := must(g.At(t.Context(), proposal.ID)).Commit
		return g.head(Main).Schema().Source + g.rowCounts() + jsonOf(held) + g.exported(Main)
	}
	before, statement := state(), 1
	for ; ; statement += 3 {
		must(0, g.Close())
		child := exec.CommandContext(t.Context(), must(os.Executable()), fmt.Sprint(statement))
		child.Env, child.Stderr = append(os.Environ(), childApply+"="+dir), os.Stderr
		applied, _ := child.Output() // which reports the kill
		if g = openAt(t, databaseIn(dir), hutSchema); len(applied) > 0 {
			wantEqual(t, "head", g.head(Main).Commit.ID, string(applied))
			break
		}
		wantEqual(t, fmt.Sprint("the graph after a kill at statement ", statement), state(), before)
		wantEqual(t, "the change has an end", statement < 100, true)
	}
	wantEqual(t, "kills within the change", statement > 12, true)
	wantEqual(t, "schema", g.Schema().Source, grownSchema)
	must(g.Publish(t.Context(), proposal.ID))
	wantEqual(t, "huts", strings.Count(g.exported(Main), `"bunks":0,`), 200)
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func TestSecondProcessIsRefused(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new data #1")
	kill := startWriter(t, dir)
	wantError(t, failure(Lock(dir)), "in use by another process")
	kill()
	lock := must(Lock(dir))
	wantError(t, failure(Lock(dir)), "in use")
	wantEqual(t, "error", lock.Close(), nil)
	wantEqual(t, "error after the release", must(Lock(dir)).Close(), nil)
}

func TestBackupUnderWritesRestores(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	path, backup := File(filepath.Join(dir, "g.db")), newFile(t)
	kill := startWriter(t, dir)
	err := Backup(ctx, path, backup)
	first := kill()[0]
	wantEqual(t, "error of the backup", err, nil)
	wantError(t, Backup(ctx, path, backup), "exists already")

	// The killed child left a log, which must not be applied to the restored file.
	wantEqual(t, "error of the restore", Restore(ctx, backup, path), nil)
	g := openAt(t, path, hutSchema)
	wantWhole(t, g)
	must(g.At(ctx, first))
	wantEqual(t, "head", g.head(Main).Commit, openAt(t, backup, hutSchema).head(Main).Commit)
	g.put(Main, hut("alp", 1))
	wantWhole(t, openAt(t, File(must(filepath.Glob(string(path) + ".replaced-*"))[0]), hutSchema))
}

func TestFullDiskRefusesTheWriteAndKeepsTheRest(t *testing.T) {
	g := openAt(t, newFile(t), hutSchema)
	g.put(Main, hut("alp", 1))
	before := g.exported(Main)
	large := hut("bog", 1)
	large.Values[3] = make([]byte, 1<<20)

	g.pragma("max_page_count = 100")
	wantRefusal(t, failure(g.tryPut(WriteOptions{}, hut("col", 1), large)), 503, "graph_unavailable", "disk is full")
	wantEqual(t, "export", g.exported(Main), before)
	g.pragma("max_page_count = 100000")
	wantEqual(t, "version once there is room", g.put(Main, large).Version, 3)
}

// closedGraph returns the path of a graph of some size that nothing has open.
func closedGraph(t *testing.T) File {
	path := newFile(t)
	g := openAt(t, path, hutSchema)
	g.grow(0, 500)
	wantEqual(t, "error", g.Close(), nil)
	return path
}

func tryOpen(t *testing.T, path File, source string) error {
	g, err := Open(t.Context(), path, must(model.Parse(source)), Options{})
	if err != nil {
		return err
	}
	return g.Close()
}

func TestDamagedFileIsRefusedAndLeftAlone(t *testing.T) {
	path := closedGraph(t)
	whole := must(os.ReadFile(string(path)))
	middle := bytes.Clone(whole)
	clear(middle[len(middle)/2:][:8192])
	for name, damaged := range map[string][]byte{
		"empty":        {},
		"cut short":    whole[:len(whole)/2],
		"text":         bytes.Repeat([]byte("text "), 1000),
		"zeroed pages": middle,
	} {
		t.Run(name, func(t *testing.T) {
			wantEqual(t, "error", os.WriteFile(string(path), damaged, 0o600), nil)
			wantError(t, tryOpen(t, path, hutSchema), "damaged")
			wantError(t, Backup(t.Context(), path, newFile(t)), "damaged")
			wantEqual(t, "file unchanged", bytes.Equal(must(os.ReadFile(string(path))), damaged), true)

			good := closedGraph(t)
			wantError(t, Restore(t.Context(), path, good), "damaged")
			wantEqual(t, "error of opening what a bad backup did not replace", tryOpen(t, good, hutSchema), nil)
		})
	}
}

func TestDamageWhileOpenStopsWritesToThatGraph(t *testing.T) {
	path := closedGraph(t)
	g, other := openAt(t, path, hutSchema), openHuts(t)
	export := must(g.Export(t.Context(), "", nil))
	file := must(os.ReadFile(string(path)))
	clear(file[len(file)/2:])
	wantEqual(t, "error", os.WriteFile(string(path), file, 0o600), nil)

	wantRefusal(t, export(new(bytes.Buffer)), 503, "graph_unavailable", "damaged")
	wantRefusal(t, g.Err(), 503)
	wantRefusal(t, failure(g.tryPut(WriteOptions{}, hut("alp", 1))), 503)
	wantEqual(t, "the other graph's version", other.put(Main, hut("alp", 1)).Version, 2)
}

func TestOpenKeepsTheSchemaAndChecksTheFormat(t *testing.T) {
	path := closedGraph(t)
	reworded := "\uFEFF// huts\r\n" + strings.ReplaceAll(hutSchema, ": ", " /* is */ :\r\n\t")
	wantEqual(t, "source with new comments and layout", openAt(t, path, reworded).Schema().Source, reworded)
	g := openAt(t, path, strings.Replace(hutSchema, "0..200", "0..201", 1))
	wantEqual(t, "source when the file has changed", g.Schema().Source, hutSchema)

	g.pragma("user_version = 7")
	wantError(t, tryOpen(t, path, hutSchema), "format version 7")
}

func TestAGraphThatExistedIsNotCreatedAgain(t *testing.T) {
	path := closedGraph(t)
	for _, name := range must(filepath.Glob(string(path) + "*")) {
		must(0, os.Remove(name))
	}
	wantError(t, tryOpen(t, path, hutSchema), "the database is missing, though "+path.marker())

	must(0, os.Rename(path.marker(), string(path)+logSuffix))
	wantError(t, tryOpen(t, path, hutSchema), "the database is missing")

	must(0, os.Remove(string(path)+logSuffix))
	wantEqual(t, "version of a fresh start", openAt(t, path, hutSchema).head(Main).Commit.Version, 1)
}
