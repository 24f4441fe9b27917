package store

// A commit's ancestors through both parents are, in each segment, the commits up
// to some version. Its lineage gives that version for a few segments. The reach
// table gives it for the rest: a merge adds a row for each segment in which it
// gains ancestors. No question here walks the commits.

// reach returns the newest of a segment's commits among the ancestors of l's
// first commit, that one included, or zero.
func (l lineage) reach(c *conn, segment int64) (int64, error) {
	var newest int64
	for _, r := range l {
		if r.upto <= newest {
			break
		}
		if r.segment == segment {
			return r.upto, nil
		}
		upto, err := one(c, firstInteger,
			"SELECT upto FROM reach WHERE segment = ? AND other = ? AND version <= ? ORDER BY version DESC LIMIT 1", r.segment, segment, r.upto)
		if err != nil {
			return 0, err
		}
		newest = max(newest, upto)
	}
	return newest, nil
}

// gains returns the ancestors that r's merges above a version brought, newest
// merge first. A negative limit is none.
func (r run) gains(c *conn, above, limit int64) ([]run, error) {
	return collect(c, readRun, `SELECT other, upto FROM reach INDEXED BY reach_by_version
		WHERE segment = ? AND version > ? AND version <= ? ORDER BY version DESC LIMIT ? + 0`, r.segment, above, r.upto, limit)
}

// mergeBase returns the common ancestor with the highest version.
func (g *Graph) mergeBase(c *conn, a, b *Snapshot) (*Snapshot, error) {
	side, other, err := lineages(c, a, b)
	if err != nil {
		return nil, err
	}
	// Searching either side to the end settles it, and one side is often far the
	// shorter, so they take turns with a growing budget.
	best := side.fork(other)
	for budget, done := int64(2), false; !done; budget *= 2 {
		if best, done, err = side.searchCommon(c, other, best, budget); err != nil {
			return nil, err
		}
		side, other = other, side
	}
	return g.version(c, best)
}

// searchCommon looks among l's ancestors for one that other has too and that is
// newer than best. It reports whether the budget covered every candidate.
func (l lineage) searchCommon(c *conn, other lineage, best, budget int64) (int64, bool, error) {
	for _, r := range l {
		if r.upto <= best {
			break
		}
		gains, err := r.gains(c, best, budget)
		if err != nil {
			return 0, false, err
		}
		for _, candidate := range append(gains, r) {
			if candidate.upto <= best {
				continue
			}
			upto, err := other.reach(c, candidate.segment)
			if err != nil {
				return 0, false, err
			}
			best = max(best, min(upto, candidate.upto))
		}
		if budget -= int64(len(gains)); budget == 0 {
			return best, false, nil
		}
	}
	return best, true, nil
}

// recordReach notes the ancestors that a published merge gains over its first parent.
func (g *Graph) recordReach(c *conn, merge, parent *Snapshot) error {
	source, err := g.version(c, merge.merged)
	if err != nil {
		return err
	}
	from, into, err := lineages(c, source, parent)
	if err != nil {
		return err
	}
	gained := map[int64]int64{}
	for _, r := range from {
		known, err := into.reach(c, r.segment)
		if err != nil {
			return err
		}
		gains, err := r.gains(c, known, -1)
		if err != nil {
			return err
		}
		for _, gain := range append(gains, r) {
			gained[gain.segment] = max(gained[gain.segment], gain.upto)
		}
		if known > 0 {
			break // the runs before this one are ancestors of what is known
		}
	}
	for segment, upto := range gained {
		known, err := into.reach(c, segment)
		if err == nil && upto > known {
			err = c.exec("INSERT INTO reach VALUES (?, ?, ?, ?)", merge.run().segment, segment, merge.Commit.Version, upto)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
