//! An OS file lock, which is released when its process ends. The file's content only says who holds the lock.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read, Write},
    os::unix::fs::MetadataExt,
    path::PathBuf,
    time::Duration,
};

/// How long to wait before reading the holder's name again. A holder writes its name just after it takes the lock.
const NAMING_TIME: Duration = Duration::from_millis(10);
const NAMING_TRIES: usize = 20;

#[derive(Debug)]
pub(super) struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    /// The inner error describes the holder.
    pub(super) fn take(path: PathBuf, holder: &str) -> io::Result<Result<Self, String>> {
        for _ in 0..NAMING_TRIES {
            let mut file = super::open(&path, File::options().write(true))?;
            match file.try_lock() {
                // The last holder removes the file, perhaps just after it was opened here.
                Ok(())
                    if fs::metadata(&path).ok().map(|now| now.ino())
                        != Some(file.metadata()?.ino()) => {}
                Ok(()) => {
                    // On a full disk the lock still holds, without a name.
                    let _ = file
                        .set_len(0)
                        .and_then(|()| file.write_all(holder.as_bytes()));
                    return Ok(Ok(Self { path, _file: file }));
                }
                Err(TryLockError::WouldBlock) => {
                    std::thread::sleep(NAMING_TIME);
                    let mut other = String::new();
                    if file
                        .take(200)
                        .read_to_string(&mut other)
                        .is_ok_and(|length| length > 0)
                    {
                        return Ok(Err(other));
                    }
                }
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(Err(format!("the process that has {} open", path.display())))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
