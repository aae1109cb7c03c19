package broker

import (
	"cmp"
	"slices"
)

// run is the numbers from first to last.
type run struct{ first, last uint64 }

// runs is a set of numbers, in rising order and with gaps between the runs.
type runs []run

func (s runs) find(number uint64) (index int, found bool) {
	i, _ := slices.BinarySearchFunc(s, number, func(r run, number uint64) int { return cmp.Compare(r.last, number) })
	return i, i < len(s) && s[i].first <= number
}

func (s runs) contain(number uint64) bool {
	_, found := s.find(number)
	return found
}

// without removes from the set in place.
func (s runs) without(number uint64) runs {
	i, found := s.find(number)
	if !found {
		return s
	}
	split := s[i]
	s = slices.Delete(s, i, i+1)
	if split.first < number {
		s = s.with(run{split.first, number - 1})
	}
	if number < split.last {
		s = s.with(run{number + 1, split.last})
	}
	return s
}

// with adds to the set in place, as append does.
func (s runs) with(added run) runs {
	apart := func(low, high run) bool { return low.last < high.first && high.first-low.last > 1 }
	end := len(s)
	for end > 0 && apart(added, s[end-1]) {
		end--
	}
	start := end
	for ; start > 0 && !apart(s[start-1], added); start-- {
		added = run{min(added.first, s[start-1].first), max(added.last, s[start-1].last)}
	}
	s = slices.Replace(s, start, end, added)
	return slices.Delete(s, 0, max(0, len(s)-maxRuns))
}
