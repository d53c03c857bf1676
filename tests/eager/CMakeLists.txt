oarlock_add_test(eager_test oarlock::oarlock)
