permit (principal in Lockstep::Group::"admins", action, resource);
