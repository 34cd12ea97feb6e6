package follow

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// maxNamed is how many of the tags that are passed over get named.
const maxNamed = 5

// versionLike takes leading zeros, as in 2026.11.05. A single number is a date or a build, and is no version at all.
var versionLike = regexp.MustCompile(`^v?(\d{1,18})\.(\d{1,18})(?:\.(\d{1,18}))?(?:-(.+))?$`)

// versionOf returns nil for most tags. One such as 1.4 is not whole, because it moves.
func versionOf(tag string) (version *semver.Version, whole bool) {
	parts := versionLike.FindStringSubmatch(tag)
	if parts == nil {
		return nil, false
	}
	number := func(i int) uint64 {
		n, _ := strconv.ParseUint(parts[i], 10, 64) // It is digits, or missing.
		return n
	}
	return semver.New(number(1), number(2), number(3), parts[4], ""), parts[3] != ""
}

// choose returns the tags in a range, the highest first. None is lower than the last one, so a list that lacks some changes nothing.
// It also words the higher tags that only their spelling keeps out of the range.
func choose(tags []string, within, lastTag string) (chosen []string, passedOver string, err error) {
	constraint, err := semver.NewConstraint(within)
	if err != nil {
		return nil, "", err
	}
	last, _ := versionOf(lastTag)
	matching, near := map[string]*semver.Version{}, map[string]*semver.Version{}
	for _, tag := range tags {
		switch version, whole := versionOf(tag); {
		case version == nil || (last != nil && version.LessThan(last)):
		case whole && constraint.Check(version):
			matching[tag] = version
		case constraint.Check(semver.New(version.Major(), version.Minor(), version.Patch(), "", "")):
			near[tag] = version
		}
	}
	chosen = highestFirst(matching)
	isNoHigher := func(tag string) bool { return len(chosen) > 0 && !near[tag].GreaterThan(matching[chosen[0]]) }
	named := slices.DeleteFunc(highestFirst(near), isNoHigher)
	if len(named) > 0 {
		passedOver = strings.Join(named[:min(len(named), maxNamed)], ", ") + " passed over: a tag needs three numbers, " +
			`and one with a suffix needs one on every bound of the range, such as ">=1.4.0-0 <2.0.0-0"`
	}
	return chosen, passedOver, nil
}

func highestFirst(versions map[string]*semver.Version) []string {
	higher := func(a, b string) int { return cmp.Or(versions[b].Compare(versions[a]), cmp.Compare(a, b)) }
	return slices.SortedFunc(maps.Keys(versions), higher)
}
