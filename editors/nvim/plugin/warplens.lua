if not vim.filetype.match({ filename = 'kernel.hip' }) then
  vim.filetype.add({ extension = { hip = 'cuda' } })
end

vim.api.nvim_create_user_command('WarplensGpu', function(command)
  require('warplens').choose_gpu(command.args ~= '' and command.args or nil)
end, {
  desc = 'Choose the GPU that warplens counts for',
  nargs = '?',
  complete = function(typed)
    return require('warplens').complete_gpu(typed)
  end,
})

vim.api.nvim_create_user_command('WarplensHover', function()
  require('warplens').hover()
end, { desc = "Show the card of the kernel or access under the cursor, without other servers' text" })

vim.api.nvim_create_user_command('WarplensReport', function()
  require('warplens').open_report()
end, { desc = "Open the report on this file's kernels in a browser" })
