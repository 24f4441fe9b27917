package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/eval"

	"github.com/lockstep/lockstep/internal/base/textfile"
)

const maxFileBytes = 16 << 20

// data is the content of a policy's YAML file.
type data struct {
	Groups    map[string][]string `yaml:"groups"`
	Protected []string            `yaml:"protected"`
}

// load returns nil when there is no policy.
func (e *Engine) load(files Files) (*ruleSet, error) {
	c := &checker{Config: &e.cfg, vocabulary: e.vocabulary, warned: map[string]bool{}}
	if files.Data != "" {
		if err := textfile.ReadYAML(files.Data, maxFileBytes, &c.data); err != nil {
			return nil, err
		}
	}
	switch {
	case files == Files{}:
		return nil, nil
	case files.Policy == "":
		e.cfg.Logger.Warn("policy data has no effect without a policy", "file", files.Data)
		return nil, nil
	case e.cfg.Unauthenticated:
		return nil, errNoActor
	}
	text, err := textfile.Read(files.Policy, maxFileBytes)
	if err != nil {
		return nil, err
	}
	// An editor shows a lone CR as a line end, but cedar-go's comments run past it.
	c.text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	policies, err := cedar.NewPolicyListFromBytes(files.Policy, c.text)
	if err != nil {
		return nil, syntaxError(files.Policy, err)
	}

	s := newRuleSet(e.vocabulary, c.data)
	c.checkGroups(files.Data)
	for i, p := range policies {
		condition := eval.PolicyToNode((*ast.Policy)(p.AST())).AsIsNode()
		r := &rule{id: cedar.PolicyID(strconv.Itoa(i)), policy: p, mentions: mentionsOf(condition)}
		if e.cfg.Undeclared {
			e.vocabulary.adopt(r.mentions)
		}
		r.verdict, r.test = c.check(r, condition), newTest(condition)
		s.add(r)
		e.noteReads(r)
	}
	c.checkApprovals(s.all)
	return s, errors.Join(c.errors...)
}

// noteReads records whether a policy reads claims, and which operations it can tell from the rest.
func (e *Engine) noteReads(r *rule) {
	e.readsClaims = e.readsClaims || r.readsClaims()
	if !r.reads(operationKey) {
		return
	}
	// It may compare the operation with something other than its own strings.
	e.anyOperationDiffers = e.anyOperationDiffers || r.patterns || r.attributes || r.wholeContext ||
		slices.ContainsFunc(r.fields, func(key types.String) bool { return key != operationKey })
	for _, id := range r.strings {
		e.namedOperations[id] = true
	}
}

func (s *ruleSet) add(r *rule) {
	s.all = append(s.all, r)
	s.index.add(r)
	for _, f := range s.vocabulary.fields {
		if r.reads(f.key) && !slices.Contains(s.fields, f) {
			s.fields = append(s.fields, f)
		}
	}
	for _, uid := range r.entities {
		s.named[uid] = true
	}
}

func newRuleSet(v *vocabulary, d data) *ruleSet {
	s := &ruleSet{
		vocabulary: v, index: index{}, entities: types.EntityMap{},
		groups: map[string][]types.EntityUID{}, protected: map[string]bool{},
		named: map[types.EntityUID]bool{},
	}
	for _, name := range d.Protected {
		s.protected[name] = true
	}
	for group, actors := range d.Groups {
		for _, actor := range actors {
			s.groups[actor] = append(s.groups[actor], types.NewEntityUID(groupType, types.String(group)))
		}
	}
	for actor, groups := range s.groups {
		uid := types.NewEntityUID(actorType, types.String(actor))
		s.entities[uid] = types.Entity{UID: uid, Parents: types.NewEntityUIDSet(groups...)}
	}
	return s
}

// cedar-go gives the position of a syntax error only in its text.
var syntaxPosition = regexp.MustCompile(`(?s)<input>:(\d+:\d+):? (.*)`)

func syntaxError(path string, err error) error {
	if m := syntaxPosition.FindStringSubmatch(err.Error()); m != nil {
		return fmt.Errorf("%s:%s: syntax error: %s", path, m[1], m[2])
	}
	return fmt.Errorf("%s: %w", path, err)
}
