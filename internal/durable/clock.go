package durable

import "time"

// ClockTick is longer than the step of any kernel's file clock.
const ClockTick = 25 * time.Millisecond

// Settled reports whether a file that was modified at this time would get another from any further write.
func Settled(modified time.Time) bool {
	tick := ClockTick
	if modified.UnixNano()%int64(10*time.Millisecond) == 0 { // a file system with coarse times
		tick = 2 * time.Second
	}
	return time.Since(modified).Abs() >= tick
}
