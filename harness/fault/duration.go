package fault

import (
	"fmt"
	"regexp"
	"time"
)

const maxDuration = 24 * time.Hour

// A DurationRange bounds how long each fault of a random mix lasts. The zero value leaves that to the default.
type DurationRange struct {
	Min time.Duration `json:"min_ns"`
	Max time.Duration `json:"max_ns"`
}

var rangeSeparator = regexp.MustCompile(` *(\.\.|[-,]) *`)

// ParseDurationRange reads one duration, such as "45s", or a range, such as "1s-45s".
func ParseDurationRange(text string) (DurationRange, error) {
	bounds := rangeSeparator.Split(text, 2)
	shortest, minErr := time.ParseDuration(bounds[0])
	longest, maxErr := time.ParseDuration(bounds[len(bounds)-1])
	if minErr != nil || maxErr != nil {
		return DurationRange{}, fmt.Errorf("%.40q is neither a duration nor a range; write 45s or 1s-45s", text)
	}
	parsed := DurationRange{shortest, longest}
	return parsed, parsed.Validate()
}

// Validate returns an error unless 1ms <= Min <= Max <= 24h.
func (r DurationRange) Validate() error {
	if r.Min < time.Millisecond || r.Max < r.Min || r.Max > maxDuration {
		return fmt.Errorf("the fault duration is %v, but must go from the shorter to the longer, within 1ms to 24h", r)
	}
	return nil
}

// IsZero reports whether no range is set.
func (r DurationRange) IsZero() bool { return r == DurationRange{} }

func (r DurationRange) String() string {
	if r.Min == r.Max {
		return r.Min.String()
	}
	return fmt.Sprintf("%v-%v", r.Min, r.Max)
}
