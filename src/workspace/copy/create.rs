//! Makes a new copy. It counts as made only after the last step, so one cut short is made again from nothing.

use std::fs;

use super::WritableCopy;
use super::folder::{Note, Record, copy_index};
use super::merge::Earlier;
use super::tree::Place;
use crate::workspace::error::{Result, failed_to};

impl WritableCopy {
    pub(super) async fn create(&self, earlier: Option<Earlier>) -> Result<()> {
        self.folder.remove().await?;
        let record = match self.tree.place {
            Place::Copy => self.copy_base(earlier).await?,
            Place::WorkingFiles => {
                let start = self.tree.follow_working_files().await?;
                self.make_home()?;
                Record { base: self.base.clone(), work: start.clone(), start }
            }
        };
        self.folder.save(&record).await
    }

    async fn copy_base(&self, earlier: Option<Earlier>) -> Result<Record> {
        let is_reused = self.folder.take_spare(&self.tree.spare_name()) && self.check_out(true).await.is_ok();
        if !is_reused {
            self.folder.remove().await?;
            self.check_out(false).await?;
        }
        self.make_home()?;
        // Merged first, so that a conflict does not wait for `setup`, which must see the bare base.
        let work = match earlier {
            Some(earlier) => Some(self.tree.base_with(&self.base, &earlier).await?),
            None => None,
        };
        self.set_up().await?;
        if let Some(work) = &work {
            self.tree.restore_tracked_files(work).await?;
        }
        Ok(Record::of_copy(&self.base, work.unwrap_or_else(|| self.base.clone())))
    }

    async fn check_out(&self, over_spare: bool) -> Result<()> {
        let (index, checkout) = (self.folder.index(), self.folder.note(Note::Checkout));
        self.repo.init_borrower(&self.folder.git_dir(), Some(self.repo.upstream.objects())).await?;
        let prepared =
            if over_spare { fs::rename(&checkout, &index) } else { fs::create_dir(self.folder.tree()) };
        prepared.map_err(failed_to("create the copy's folder"))?;
        if over_spare {
            self.tree.ensure_same_attributes(&self.base).await?;
        }
        self.tree.read_tree(&self.base).await?;
        copy_index(&index, &checkout).map_err(failed_to("copy the index"))?;
        self.folder.write_note(Note::Spare, self.tree.spare_name())?;
        self.tree.remove_private_files().await
    }

    fn make_home(&self) -> Result<()> {
        fs::create_dir(self.folder.home()).map_err(failed_to("create the copy's home folder"))?;
        self.link_mounts_into_home()
    }
}
