// Package policy decides who may do what, by Cedar policies. An engine never
// changes: new policies make a new one.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/base/recent"
	"github.com/lockstep/lockstep/internal/core/surface"
)

// Files names a policy and its data. Either may be empty.
type Files struct {
	// Policy holds Cedar.
	Policy string
	// Data holds YAML: groups of actors, and protected names.
	Data string
}

// A Config says which policies govern what.
type Config struct {
	// APIs holds each API by its id in Lockstep::Api, which for a lone one is
	// [surface.RootID]. A nil value is an API that could not be loaded.
	APIs map[string]*surface.Surface
	// Undeclared is for tests that have no document: every name that a policy or
	// a question uses counts as declared.
	Undeclared bool
	// Claims and Groups say whether a credential can give a caller any.
	Claims, Groups bool
	// TokensOnly says that each actor is a key of StaticTokens, or that of a signed or OIDC token.
	TokensOnly   bool
	StaticTokens map[string]string
	// Root governs the APIs, the server, and each declared type that has no
	// entry in Resources.
	Root Files
	// Resources lists, by type and id, the resources that exist.
	Resources map[string]map[string]Files
	// Unauthenticated permits everything but server-scoped actions.
	Unauthenticated bool
	// LocalWrite lets the local actor do anything but see secret fields where no policy is given.
	LocalWrite bool
	// Logger gets the decisions. Nil means slog's default.
	Logger *slog.Logger
}

// A Resource is what an action is done to.
type Resource struct{ Type, ID string }

var server = Resource{surface.ResourceServer, surface.RootID}

// A Question asks whether the caller may do one thing.
type Question struct {
	Action   string
	Resource Resource
	// Operation is the id of the operation that asks.
	Operation string
	// Context holds the declared attributes that have a value.
	Context map[string]string
}

// ActionApprove lets an actor decide another's call that needs approval.
const ActionApprove = "approve"

// A Verdict is the answer to a question. Of several permits, the greatest counts.
type Verdict uint8

// The verdicts.
const (
	Deny Verdict = iota
	// NeedsOther allows a call once another actor has approved it.
	NeedsOther
	// NeedsSelf allows a call once the caller's own user has approved it.
	NeedsSelf
	Allow
)

func (v Verdict) String() string {
	return [...]string{"deny", "approval_by_other", "approval_by_self", "allow"}[v]
}

// An Engine answers questions. It never changes, and is safe for concurrent use.
type Engine struct {
	cfg        Config
	vocabulary *vocabulary
	// Nil stands for no policy.
	root        *ruleSet
	resources   map[string]map[string]*ruleSet
	decided     recent.Map[plainQuestion, decided]
	readsClaims bool
	// Policies treat all operations alike but the named ones, unless anyOperationDiffers.
	namedOperations     map[string]bool
	anyOperationDiffers bool
}

var errNoActor = errors.New("a policy needs a credential source: without one there is no actor to decide about")

// New loads the policies. A problem in the root's files is an error. One in a
// resource's files is logged, and that resource denies everything.
func New(cfg Config) (e *Engine, err error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	e = &Engine{
		cfg: cfg, vocabulary: newVocabulary(cfg.APIs),
		namedOperations: map[string]bool{}, resources: map[string]map[string]*ruleSet{},
	}
	if e.root, err = e.load(cfg.Root); err != nil {
		return nil, err
	}
	for _, kind := range slices.Sorted(maps.Keys(cfg.Resources)) {
		if e.vocabulary.types[kind] == nil || kind == surface.ResourceAPI || kind == surface.ResourceServer {
			return nil, fmt.Errorf("resource type %q is not declared by the document's x-policy", kind)
		}
		e.resources[kind] = map[string]*ruleSet{}
		for _, id := range slices.Sorted(maps.Keys(cfg.Resources[kind])) {
			s, err := e.load(cfg.Resources[kind][id])
			if errors.Is(err, errNoActor) {
				return nil, err
			} else if err != nil {
				cfg.Logger.Error("policy not loaded; the resource denies everything",
					"resource", Resource{kind, id}.String(), "error", err.Error())
				s = &ruleSet{}
			}
			e.resources[kind][id] = s
		}
	}
	return e, nil
}

func (r Resource) String() string { return r.Type + "/" + r.ID }
