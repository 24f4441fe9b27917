// Every actor reads, and the actor "admin" also changes tags.
permit (principal, action == Lockstep::Action::"read", resource);
permit (principal == Lockstep::Actor::"admin", action == Lockstep::Action::"write", resource);
