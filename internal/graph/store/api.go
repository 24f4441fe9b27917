// Package store keeps a versioned graph in one SQLite database.
//
// Methods are safe for concurrent use. An empty branch name means main. A
// refusal is an *api.Error. Shapes carry their JSON names.
package store

import (
	"context"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/graph/pg"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// Main is the branch that every graph has.
const Main = "main"

// Lock creates and claims a data directory until Close; a second claim fails.
func Lock(dir string) (io.Closer, error) { panic(pending) }

const pending = "store: not implemented yet"

// Sources are the URI prefixes allowed for external Blobs and CSV files.
type Sources []string

// Options configure a graph.
type Options struct {
	Name    string // the graph's id
	Sources Sources
}

// A Graph is an open database.
type Graph struct{}

// Open opens or creates the database file. It fails on a changed schema, a newer format or damage.
func Open(ctx context.Context, path string, schema *pg.Schema, opts Options) (*Graph, error) {
	panic(pending)
}

// Backup copies a database, which another process may be serving, to a new file.
func Backup(ctx context.Context, path, to string) error { panic(pending) }

// Restore checks a backup and puts it at path. Hold the directory's Lock.
func Restore(ctx context.Context, backup, path string) error { panic(pending) }

func (g *Graph) Close() error       { panic(pending) }
func (g *Graph) Schema() *pg.Schema { panic(pending) }
func (g *Graph) Sources() Sources   { panic(pending) }

// Err is the 503 of a graph found damaged since it was opened, or nil.
func (g *Graph) Err() error { panic(pending) }

// A CommitKind says whether a commit is on a branch.
type CommitKind string

const (
	Published   CommitKind = "published"
	Unpublished CommitKind = "unpublished"
	Unattached  CommitKind = "unattached"
)

// A Commit is an immutable state. Absent strings are empty; times are Unix microseconds.
type Commit struct {
	ID           string     `json:"graph_commit_id"`
	Version      int64      `json:"graph_manifest_version"`
	Branch       string     `json:"graph_branch"`
	Parent       string     `json:"parent_commit_id,omitempty"`
	MergedParent string     `json:"merged_parent_commit_id,omitempty"`
	Actor        string     `json:"actor_id,omitempty"`
	CreatedAt    int64      `json:"created_at"`
	Kind         CommitKind `json:"kind"`
	Root         string     `json:"root_commit_id,omitempty"`
}

// A Snapshot reads one commit. It holds no resource and needs no closing.
type Snapshot struct{ Commit Commit }

// Head returns a branch's head, or 404.
func (g *Graph) Head(ctx context.Context, branch string) (*Snapshot, error) { panic(pending) }

// At returns a commit; an unknown, expired or dropped one is 404.
func (g *Graph) At(ctx context.Context, commitID string) (*Snapshot, error) { panic(pending) }

// BranchOf returns the graph_branch of a commit, even an expired one: what publish and drop are judged on.
func (g *Graph) BranchOf(ctx context.Context, commitID string) (string, error) { panic(pending) }

// Count returns the number of entities of a type, without a scan.
func (s *Snapshot) Count(t *pg.EntityType) int64 { panic(pending) }

// Table returns the SQL name of a type's table, which holds every version of every entity.
func Table(t *pg.EntityType) string { panic(pending) }

// Column returns the SQL name of a property's column, or of pg.ID, pg.Src or pg.Dst. Values are in
// package value's forms. A lone String key shares the id column. Ids, endpoints, keys, @unique and
// @index tuples are indexed.
func Column(t *pg.EntityType, p *pg.Property) string { panic(pending) }

// Visible returns the condition that keeps, of Table(t) under alias, the snapshot's rows: one per id.
// AND it into the WHERE clause for every alias. bind is called for each parameter, in the order of the
// text, and returns its placeholder ("?" or "?7"). The text varies only with the branch's nesting depth.
func (s *Snapshot) Visible(t *pg.EntityType, alias string, bind func(value.Value) string) string {
	panic(pending)
}

// Query runs a SELECT on a read-only connection, caching the prepared statement, and calls each for
// every row. The slice is reused; the values in it may be kept. each must not call the store. An error
// from each ends the query and is returned, as is ctx's error, which interrupts SQLite.
// SQL can call list_has(list, item), and whatever was given to sqlite.MustRegisterDeterministicScalarFunction
// (modernc.org/sqlite) in an init function.
func (s *Snapshot) Query(ctx context.Context, sql string, args []value.Value, each func(row []value.Value) error) error {
	panic(pending)
}

// An Entity is a node or an edge.
type Entity struct {
	ID       string
	From, To string        // an edge's endpoints
	Values   []value.Value // by pg.Property.Index, one for every property
}

// WriteOptions say where a write goes.
type WriteOptions struct {
	Branch, Actor string
	IfHead        string       // when set, the branch's head must be this commit, or 412
	Hold          CommitKind   // Unpublished or Unattached leaves the head alone
	On            string       // an unattached snapshot to build on; leave Branch empty unless the request named one, and authorise on BranchOf(On)
	From          string       // the branch to fork when Branch is missing
	OnFork        func() error // asked before forking; its error refuses the write
}

// Written is the result of a write.
type Written struct {
	Branch                       string
	Commit                       *Commit // nil when nothing changed
	AffectedNodes, AffectedEdges int
	BranchCreated                bool
}

// Write runs change alone, checks the constraints on the final state and commits durably, or does nothing.
func (g *Graph) Write(ctx context.Context, opts WriteOptions, change func(*Tx) error) (Written, error) {
	panic(pending)
}

// A Tx is a write in progress; each call sees the earlier ones. Values must already have their
// property's type (value.FromJSON, value.Convert); the store checks nulls, constraints and Blob URIs.
type Tx struct{}

// Put inserts entities or replaces them whole. The ID comes from the key; without a key an empty ID is generated.
func (tx *Tx) Put(t *pg.EntityType, entities ...Entity) error { panic(pending) }

// Where compares a property, pg.ID, pg.Src or pg.Dst with a value. Op is = != < <= > or >=. Null matches nothing.
type Where struct {
	Property *pg.Property
	Op       string
	Value    value.Value
}

// Update sets properties of the matching entities.
func (tx *Tx) Update(t *pg.EntityType, set map[*pg.Property]value.Value, where Where) error {
	panic(pending)
}

// Delete removes the matching entities, and a node's edges with it.
func (tx *Tx) Delete(t *pg.EntityType, where Where) error { panic(pending) }

// A Branch is a named head.
type Branch struct {
	Name       string `json:"name"`
	Head       Commit `json:"head"`
	From       string `json:"from,omitempty"`
	FromCommit string `json:"from_commit_id,omitempty"`
	CreatedAt  int64  `json:"created_at"`
}

// Branches returns the branches by name.
func (g *Graph) Branches(ctx context.Context) ([]Branch, error) { panic(pending) }

// CreateBranch starts a branch at the head of from, or else at fromCommit.
func (g *Graph) CreateBranch(ctx context.Context, name, from, fromCommit string) (Branch, error) {
	panic(pending)
}
func (g *Graph) DeleteBranch(ctx context.Context, name string) error { panic(pending) }

// MergeOptions describe a merge.
type MergeOptions struct {
	Source, Target, Actor string
	DryRun, AsCommit      bool
}

// An Outcome says what a merge did.
type Outcome string

const (
	AlreadyUpToDate Outcome = "already_up_to_date"
	FastForward     Outcome = "fast_forward"
	Merged          Outcome = "merged"
)

// Merge merges Source into Target. The commit is nil for a dry run and when up to date.
func (g *Graph) Merge(ctx context.Context, opts MergeOptions) (Outcome, *Commit, error) {
	panic(pending)
}

// A Base is two heads and their merge base.
type Base struct{ Source, Target, Base Commit }

func (g *Graph) MergeBase(ctx context.Context, source, target string) (Base, error) { panic(pending) }
func (g *Graph) Publish(ctx context.Context, commitID string) (Commit, error)       { panic(pending) }
func (g *Graph) Drop(ctx context.Context, commitID string) error                    { panic(pending) }

// A Filter selects changes; unknown values are refused.
type Filter struct{ Kinds, Types, Ops []string }

// A Page is a request's limit and page_token. A token works only with the arguments that made it,
// so authorising the request's own branch or commit authorises the page.
type Page struct {
	Limit *int
	Token string
}

// Commits is a listing.
type Commits struct {
	Commits       []Commit `json:"commits"`
	Head          string   `json:"head_commit_id"`
	NextPageToken string   `json:"next_page_token,omitempty"`
}

// Commits lists "history" (also ""), "unpublished" or "unattached".
func (g *Graph) Commits(ctx context.Context, branch, listing string, page Page) (Commits, error) {
	panic(pending)
}

// A Delta is the net change of one entity.
type Delta struct {
	Kind   pg.Kind `json:"kind"`
	Type   TypeRef `json:"type"`
	ID     string  `json:"id"`
	Op     Op      `json:"op"`
	Before *Image  `json:"before,omitzero"`
	After  *Image  `json:"after,omitzero"`
}

// An Op is "insert", "update" or "delete".
type Op string

type TypeRef struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

type Image struct {
	Properties jsontext.Value `json:"properties"`
	Endpoints  *Endpoints     `json:"endpoints,omitzero"`
}

type Endpoints struct {
	From string `json:"from"`
	To   string `json:"to"`
}

type Diff struct {
	From          string  `json:"from_commit_id"`
	To            string  `json:"to_commit_id"`
	Changes       []Delta `json:"changes"`
	NextPageToken string  `json:"next_page_token,omitempty"`
}

// Diff compares two sides, each a branch name or else a commit id. On every page authorize is asked about
// each side's branch (a commit's graph_branch). An unknown side is 404.
func (g *Graph) Diff(ctx context.Context, from, to string, filter Filter, page Page, authorize func(branch string) error) (Diff, error) {
	panic(pending)
}

// BranchDiff compares the merge base with the head of source.
func (g *Graph) BranchDiff(ctx context.Context, source, target string, filter Filter, page Page) (Diff, error) {
	panic(pending)
}

type Cause struct {
	Commit       string `json:"graph_commit_id"`
	Parent       string `json:"parent_commit_id"`
	MergedParent string `json:"merged_parent_commit_id,omitempty"`
	Branch       string `json:"authored_branch"`
	AuthoredAt   int64  `json:"authored_at"`
	Actor        string `json:"actor_id,omitempty"`
}

type Block struct {
	Cause   Cause   `json:"cause"`
	Changes []Delta `json:"changes"`
}

// Changes compares the commit with its first parent, and returns the next page's token.
func (s *Snapshot) Changes(ctx context.Context, filter Filter, page Page) (Block, string, error) {
	panic(pending)
}

// A Poll asks the change feed; at most one of Cursor, Start and Page.Token is set.
type Poll struct {
	Branch, Cursor, Start string
	Filter                Filter
	Page                  Page
}

type Feed struct {
	Blocks        []Block `json:"blocks"`
	NextPageToken string  `json:"next_page_token,omitempty"`
	Cursor        string  `json:"cursor,omitempty"`
	CaughtUp      *bool   `json:"caught_up,omitzero"`
}

func (g *Graph) Poll(ctx context.Context, poll Poll) (Feed, error) { panic(pending) }

// An Export streams NDJSON. Refusals come before it is made, so they precede the response's first byte.
type Export func(w io.Writer) error

func (g *Graph) Export(ctx context.Context, branch string, typeNames []string) (Export, error) {
	panic(pending)
}
func (g *Graph) Baseline(ctx context.Context, branch string, filter Filter) (Export, error) {
	panic(pending)
}

// A Selector names a Blob cell.
type Selector struct {
	Entity   pg.Kind `json:"entity"`
	Type     string  `json:"type"`
	ID       string  `json:"id"`
	Property string  `json:"property"`
}

// Blob describes a cell; a missing entity or a null cell is 404.
func (s *Snapshot) Blob(ctx context.Context, cell Selector) (value.Blob, error) { panic(pending) }

// Content returns the bytes of a managed Blob.
func (g *Graph) Content(ctx context.Context, blob value.Blob) ([]byte, error) { panic(pending) }

// PutBlob stores content in a cell. ifMatch is nil, ["*"], or quoted strong tags.
func (g *Graph) PutBlob(ctx context.Context, opts WriteOptions, cell Selector, content []byte, ifMatch []string) (value.Blob, Written, error) {
	panic(pending)
}

// ClearBlob makes a cell null.
func (g *Graph) ClearBlob(ctx context.Context, opts WriteOptions, cell Selector, ifMatch []string) (Written, error) {
	panic(pending)
}
